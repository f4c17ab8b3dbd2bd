# Reads check-gpu's documents, each as a line @NAME and then one JSON token a line, without commas and colons.
# Every scalar goes to value["NAME.key.0.key"], and the length of every list to size[...]. Then it does `task`.

/^@/ { document = substr($0, 2); depth = 0; next }
/^[]}]$/ { if (in_list[depth]) size[path[depth]] = items[depth]; depth--; next }
{
    text = $0
    gsub(/^"|"$/, "", text)
    if (depth && !in_list[depth] && !has_key) { key = text; has_key = 1; next }
    place = depth ? path[depth] "." (in_list[depth] ? items[depth]++ : key) : document
    has_key = 0
    if ($0 == "{" || $0 == "[") { path[++depth] = place; in_list[depth] = $0 == "["; items[depth] = 0 }
    else if ($0 != "null") value[place] = text
}

# The path of a GPU's result in a run, or one that holds nothing.
function result(run, gpu, benchmark,    i, at) {
    for (i = 0; i < size[run ".results"]; i++) {
        at = run ".results." i
        if (value[at ".device"] == gpu && value[at ".benchmark"] == benchmark) return at
    }
    return "none"
}

function line(verdict, what, detail) {
    printf (detail == "" ? "  %-5s %s%s\n" : "  %-5s %-38s %s\n"), verdict, what, detail
    if (verdict == "FAIL") failures++
}

function check(passed, what, detail) { line(passed ? "ok" : "FAIL", what, detail) }

function ratio(ours, theirs) { return theirs > 0 ? ours / theirs : 0 }

# A figure that is missing misses its target. An emulator's timings say nothing about a GPU.
function target(what, figure, least,    detail) {
    detail = sprintf("%.3f (target %.2f)", figure, least)
    if (emulated && figure > 0) line("-", what, "not judged: the device is emulated")
    else check(figure >= least, what, figure > 0 ? detail : "not measured")
}

# Sorts list[1..count].
function median(list, count,    i, j, held) {
    for (i = 2; i <= count; i++)
        for (j = i; j > 1 && list[j] < list[j - 1]; j--) { held = list[j]; list[j] = list[j - 1]; list[j - 1] = held }
    return count ? list[int((count + 1) / 2)] : 0
}

# Best sample against best sample: the copy's own value is a median.
function against_runtime(gpu, metric,    pair, ours, theirs, i, seconds, least, ratios) {
    for (pair = 1; ("stream-" pair ".id") in value; pair++) {
        ours = result("stream-" pair, gpu, "stream")
        theirs = result("copy-" pair, gpu, "primitives")
        least = 0
        for (i = 0; i < size[theirs ".metrics.deep_copy.samples"]; i++) {
            seconds = value[theirs ".metrics.deep_copy.samples." i] + 0
            if (!least || seconds < least) least = seconds
        }
        ratios[pair] = ratio(value[ours ".metrics." metric ".value"] * least, 2 * 8 * value[theirs ".params.n"])
    }
    target(metric " / the runtime's copy", median(ratios, pair - 1), 0.98)
}

# Without `limit` the lanes of this architecture are unknown.
function against_limit(gpu, metric,    at, limit) {
    at = result("suite", gpu, "ert")
    limit = value[at ".details.ceilings." metric ".limit"] + 0
    if (!limit && value[at ".status"] == "ok") line("-", metric " / limit at its clock", "not judged: no known limit")
    else target(metric " / limit at its clock", ratio(value[at ".metrics." metric ".value"], limit), 0.95)
    if (value[at ".details.ceilings." metric ".above_limit"] == "true") line("FAIL", metric, "above the limit")
}

function judge_suite(gpu,    i, at, status, found) {
    for (i = 0; i < size["suite.results"]; i++) {
        at = "suite.results." i
        if (value[at ".device"] != gpu) continue
        status = value[at ".status"]
        found += status == "ok"
        line(status == "ok" ? "ok" : status == "skipped" ? "-" : "FAIL", value[at ".benchmark"],
             status == "ok" ? "" : status ": " value[at ".reason"])
    }
    if (!found) line("FAIL", "the standard suite", "measured nothing")
}

function judge_verify(gpu, backend,    at, injected, copy) {
    at = result("verify", gpu, "verify")
    check(value[at ".status"] == "ok", "verify under load", value[at ".reason"])
    if (backend != "hip")  # AMD's hardware ids do not tell all compute units apart
        check(value[at ".details.units"] > 0 && value[at ".details.units_checked"] == value[at ".details.units"],
              "verify reached every SM", value[at ".details.units_checked"] + 0 " of " value[at ".details.units"] + 0)
    injected = result("injected", gpu, "verify")
    check(value[injected ".status"] == "failed" && value[injected ".metrics.error_count.value"] + 0 == 9,
          "injected errors are caught", value[injected ".metrics.error_count.value"] + 0 " of 9")
    copy = value[result("suite", gpu, "stream") ".metrics.copy.value"] + 0
    target("comparison in f64 / copy", ratio(value[at ".details.compare_read_rates.f64"], copy), 0.85)
    target("comparison in f32 / copy", ratio(value[at ".details.compare_read_rates.f32"], copy), 0.85)
}

function report(    i, at, gpu, measured, lengths) {
    for (i = 1; i <= gpus; i++) {
        at = gpu_at[i]
        gpu = value[at ".id"]
        emulated = value[at ".emulated"] == "true"
        printf "%s  %s  %s\n", gpu, value[at ".name"], value[at ".driver"]
        if (value[at ".usable"] != "true") { line("FAIL", "unusable", value[at ".reason"]); continue }
        measured++
        judge_suite(gpu)
        lengths = "lengths-" value[at ".backend"]
        if (!backend_seen[lengths]++)
            check(value[lengths ".passed"] == "true", "every tuning at awkward lengths", value[lengths ".reason"])
        against_runtime(gpu, "copy")
        against_runtime(gpu, "triad")
        against_limit(gpu, "peak_f64")
        against_limit(gpu, "peak_f32")
        judge_verify(gpu, value[at ".backend"])
    }
    if (!measured) { print "no GPU could be measured"; return 3 }
    print (failures ? failures " failed" : "all passed")
    return failures > 0
}

# The f64 elements of the smallest array that stream chose for a GPU.
function elements(    i, bytes, least) {
    for (i = 1; i <= gpus; i++) {
        bytes = value[result("suite", value[gpu_at[i] ".id"], "stream") ".params.array_bytes"] + 0
        if (bytes && (!least || bytes < least)) least = bytes
    }
    return least ? least / 8 : 1
}

END {
    for (n = 0; n < size["devices.devices"]; n++)
        if (value["devices.devices." n ".kind"] == "gpu") gpu_at[++gpus] = "devices.devices." n
    if (task == "report") exit report()
    if (task == "elements") printf "%.0f\n", elements()
    else
        for (n = 1; n <= gpus; n++)
            if (value[gpu_at[n] ".usable"] == "true") print value[gpu_at[n] (task == "gpus" ? ".id" : ".backend")]
}
