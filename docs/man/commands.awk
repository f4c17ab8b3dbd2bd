# Turns the output of `nodemark COMMAND --help` into a subsection of nodemark(1), so that the two never differ.
function escaped(text) {
    gsub(/\\/, "\\\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    while (match(text, /`[^`]*`/))
        text = substr(text, 1, RSTART - 1) "\\fB" substr(text, RSTART + 1, RLENGTH - 2) "\\fR" \
               substr(text, RSTART + RLENGTH)
    return "\\&" text
}

/^Options of every command:/ { skipping = 1 }
/^$/ { skipping = 0; listing = 0; fresh = 1; next }
skipping { next }

/^ *(Usage|or): nodemark / {
    if ($1 == "Usage:")
        print ".SS " $3
    sub(/^ *[A-Za-z]*: /, "")
    print ".B " escaped($0)
    print ".br"
    next
}

/^(Options|Suites|Benchmarks):$/ {
    listing = 1
    if ($0 != "Options:")
        print ".PP\n" $0
    next
}

listing {
    match($0, /^ *(-., )?[^ ]+( [A-Z][^a-z ]* )?/)
    term = substr($0, 1, RLENGTH)
    text = substr($0, RLENGTH + 1)
    gsub(/^ +| +$/, "", term)
    sub(/^ +/, "", text)
    print ".TP\n.B " escaped(term) "\n" escaped(text)
    next
}

{
    if (sub(/^nodemark [a-z]*: /, ""))
        $0 = toupper(substr($0, 1, 1)) substr($0, 2)
    if (fresh)
        print ".PP"
    fresh = 0
    print escaped($0)
}
