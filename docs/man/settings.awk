# Turns the output of `nodemarkd --list-settings` into the settings of nodemark.conf(5).
{ gsub(/-/, "\\-") }
/^\[/ { print ".SS " $0 }
/^# / { help = substr($0, 3) }
/^#[a-z]/ { print ".TP\n.B " substr($0, 2) "\n\\&" help }
