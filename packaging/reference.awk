# awk -v folder=DIR -v version=V -f reference.awk HEADER...: writes the reference, as man pages of section 3.
#
# A comment that stands alone opens a topic, whose page is named after its first call. Any other comment describes the
# declarations below it. Every further name, also of a type or a constant, gets a page that leads to its topic, and
# lull.3 lists the topics.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    return text ~ /^[.']/ ? "\\&" text : text
}

function prose(text) {
    text = escaped(text)
    while (match(text, /`[^`]*`/))
        text = substr(text, 1, RSTART - 1) "\\fI" substr(text, RSTART + 1, RLENGTH - 2) "\\fP" substr(text, RSTART + RLENGTH)
    return text
}

function heading(name) {
    return ".TH " toupper(name) " 3 \"\" \"lull " version "\" \"lull manual\"\n.ad l\n.nh\n.SH NAME\n"
}

function end_entry() {
    if (code != "")
        body = body ".PP\n.EX\n" code ".EE\n" (comment == "" ? "" : ".RS\n" prose(comment) "\n.RE\n")
    if (code != "")
        comment = ""
    code = ""
}

function end_topic(    count, each, others, i, file, list) {
    end_entry()
    count = split(names, each, " ")
    for (i = 1; i <= count; i++) {
        list = list (i > 1 ? ", " : "") each[i]
        file = folder "/" each[i] ".3"
        if (i > 1) {
            print ".so man3/" each[1] ".3" >file
            close(file)
        }
    }
    for (i = split(other_names, others, " "); count && i > 0; i--) {
        file = folder "/" others[i] ".3"
        print ".so man3/" each[1] ".3" >file
        close(file)
    }
    if (count) {
        file = folder "/" each[1] ".3"
        printf "%s%s \\- %s\n.SH SYNOPSIS\n.B #include <lull.h>\n.SH DESCRIPTION\n%s.SH SEE ALSO\n.BR lull (3)\n",
            heading(each[1]), list, escaped(title), body >file
        close(file)
        topics = topics ".TP\n.B " escaped(title) "\n" list "\n"
    }
    names = other_names = body = ""
}

function begin_topic(text) {
    end_topic()
    title = text
    sub(/[.:].*/, "", title)
    sub(/^[^.]*\.? */, "", text)
    sub(/^lull\.h includes this[.,] */, "", text)
    body = text == "" ? "" : prose(text) "\n"
}

function declare(name, text) {
    if (name ~ /_$/)
        return
    if (name != "")
        names = names " " name
    code = code escaped(text) "\n"
}

# The rest of a declaration that goes on to the line that matches.
function read_until(last, text, joint,    line) {
    for (line = text; line !~ last && (getline line) > 0;) {
        if (joint == " ")
            sub(/^ +/, "", line)
        text = text joint line
    }
    return text
}

/^\/\*/ {
    end_entry()
    comment = read_until("\\*/", $0, "\n")
    gsub(/^\/\* |[ \n]*\*\/$/, "", comment)
    gsub(/\n \* ?/, "\n", comment)
    if (last_file == "")
        introduction = comment
    else if (FILENAME != last_file)
        begin_topic(comment)
    if (FILENAME != last_file)
        comment = ""
    last_file = FILENAME
    next
}

/^$/ {
    if (code == "" && comment != "") {
        text = comment
        comment = ""
        begin_topic(text)
    }
    end_entry()
}

/^LULL_(API|INLINE) / {
    text = read_until("\\);?$", $0, " ")
    sub(/^LULL_[A-Z]* (__attribute__\(\(.*\)\)\) )?/, "", text)
    sub(/;?$/, ";", text)
    match(text, /[a-z0-9_]+\(/)
    name = substr(text, RSTART, RLENGTH - 1)
    if (name == "lull_array_new") # whose type is declared with the inline paths
        other_names = other_names " lull_array"
    if (length(text) > 72)
        gsub(/, /, ",\n        ", text)
    declare(name, text)
}

/^static inline / {
    sub(/^static inline /, "")
    match($0, /[a-z0-9_]+\(/)
    declare(substr($0, RSTART, RLENGTH - 1), $0 ";")
}

/^#define LULL_/ && $2 !~ /_H$/ {
    match($0, /LULL_[A-Z_]+(\([^)]*\))?/)
    text = name = substr($0, RSTART, RLENGTH)
    sub(/\(.*/, "", name)
    declare(name, text)
}

/^typedef / {
    text = $0 ~ /\{$/ ? read_until("^}", $0, "\n") : $0
    declare("", text)
    match(text, /lull_[a-z_]+/)
    other_names = other_names " " substr(text, RSTART, RLENGTH)
    gsub(/\/\*[^*]*\*\//, "", text)
    for (is_enum = text ~ /^typedef enum/; is_enum && match(text, /LULL_[A-Z_]+/); text = substr(text, RSTART + RLENGTH))
        other_names = other_names " " substr(text, RSTART, RLENGTH)
}

# A C++ class, with the heads of its public members.
/^template .* class / {
    name = "lull::" $NF
    text = $0 "\n{\n  public:"
    members = split(read_until("private:", $0, "\n"), lines, "\n")
    for (member = 1; member <= members; member++) {
        if (lines[member] ~ /^    [a-zA-Z~]/) {
            sub(/( : .*| = default;)?$/, ";", lines[member])
            text = text "\n" lines[member]
        }
    }
    declare(name, text "\n};")
}

END {
    end_topic()
    sub(/^[^\n]*\n+/, "", introduction)
    gsub(/\n+/, "\n.PP\n", introduction)
    printf "%slull \\- a concurrent garbage collector for C servers\n.SH SYNOPSIS\n.B #include <lull.h>\n.PP\n%s\n" \
        ".SH DESCRIPTION\n%s\n.SH TOPICS\n%s", heading("lull"), "cc prog.c $(pkg\\-config \\-\\-cflags \\-\\-libs lull)",
        prose(introduction), topics >(folder "/lull.3")
}
