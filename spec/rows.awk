# Turns the clauses or the rulings into rows for C: awk -f spec/rows.awk FILE...
# The compiler reports a wrong word at its place in the text file. A test holds these rows to
# what conform's own reader makes of the same files.
function quoted(text) {
    gsub(/[\\"?]/, "\\\\&", text)
    return "\"" text "\""
}

function symbol(text) {
    text = toupper(text)
    gsub(/[^A-Z0-9]/, "_", text)
    return text
}

function finish() {
    if (kind == "clause")
        printf "%sCF_CLAUSE(%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s)\n", place,
            symbol(field["symbol"] ? field["symbol"] : id), quoted(id), quoted(field["section"]),
            symbol(field["level"]), symbol(field["binds"]), symbol(field["basis"]),
            field["severity"] == "none" ? "SILENT" : symbol(field["severity"]), symbol(field["readers"]),
            quoted(field["class"]), quoted(field["ruling"]), quoted(field["summary"])
    if (kind == "ruling")
        printf "%sCF_RULING(%s, %s, %s, %s)\n", place, quoted(id), quoted(field["title"]),
            quoted(field["conflict"]), quoted(field["choice"])
    split("", field)
}

{ sub(/[ \t\r]+$/, "") }
/^#/ || /^$/ { next }

/^[^ \t]/ {
    finish()
    kind = $1
    id = $2
    place = "#line " FNR " " quoted(FILENAME) "\n"
    indent = 0
    next
}

{
    depth = match($0, /[^ \t]/)
    text = substr($0, depth)
    if (indent && depth > indent) {
        field[name] = field[name] (field[name] == "" ? "" : " ") text
        next
    }
    indent = depth
    name = substr(text, 1, index(text, ":") - 1)
    sub(/^[^:]*:[ \t]*/, "", text)
    field[name] = text
}

END { finish() }
