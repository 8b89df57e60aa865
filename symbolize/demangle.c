#include "symbolize/demangle.h"

#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

/* What the compiler or linker added after the mangled name: ".cold", ".isra.0", "@plt". Rust's
 * legacy names have dots of their own, up to their closing E. */
static size_t mangled_length(const char *name)
{
    const char *hash = strstr(name, "17h");
    for (; hash; hash = strstr(hash + 1, "17h"))
        if (strspn(hash + 3, "0123456789abcdef") == 16 && hash[19] == 'E')
            return (size_t)(hash + 20 - name);
    return strcspn(name, ".@");
}

static char *demangle_itanium_or_rust(const char *name, bool whole)
{
    size_t length = mangled_length(name);
    AUTO_FREE char *mangled = memory_copy_string(name);
    mangled[length] = '\0';
    AUTO_FREE char *plain =
        cplus_demangle(mangled, DMGL_AUTO | DMGL_ANSI | (whole ? DMGL_PARAMS | DMGL_RET_DROP : 0));
    if (!plain)
        return NULL;
    const char *suffix = text_starts_with(name + length, ".llvm.") ? "" : name + length;
    size_t size = strlen(plain) + strlen(suffix) + 1;
    char *result = memory_resize(NULL, size, 1);
    text_format(result, size, "%s%s", plain, suffix);
    return result;
}

/* Cuts a name before the parentheses that end it. */
static void cut_parameters(char *name)
{
    char *at = strrchr(name, ')');
    for (int depth = 0; at && at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (!depth) {
            *at = '\0';
            return;
        }
    }
}

static char *demangle_d(const char *name, bool whole)
{
    char *plain = dlang_demangle(name, DMGL_DLANG);
    if (plain && !whole)
        cut_parameters(plain);
    return plain;
}

/* "camlStdlib__List__map_123", or from OCaml 5.1 on "camlStdlib__List.map_123", is Stdlib.List.map.
 */
static char *demangle_ocaml(const char *name)
{
    char *plain = memory_copy_string(name);
    char *out = plain;
    for (const char *at = name + strlen("caml"); *at; at++) {
        if (*at == '$' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            *out++ = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        } else if (text_starts_with(at, "__")) {
            *out++ = '.';
            at++;
        } else {
            *out++ = *at;
        }
    }
    *out = '\0';
    char *serial = strrchr(plain, '_');
    if (serial && serial[1] && !serial[1 + strspn(serial + 1, "0123456789")])
        *serial = '\0';
    return plain;
}

/* The JVM's own map has "int java.util.Vector.indexOf(java.lang.Object, int)". Agents write the
 * class as "Ljava/util/Vector;", and then "::indexOf" or "indexOf(Ljava/lang/Object;I)I". */
static char *demangle_java(const char *name, bool whole)
{
    size_t first = strcspn(name, " ;:(<");
    const char *rest = name + first + (name[first] != '\0');
    if (*name == 'L' && name[first] == ';') {
        rest += text_starts_with(rest, "::") ? 2 : 0;
        size_t size = strlen(name) + 1;
        char *plain = memory_resize(NULL, size, 1);
        text_format(plain, size, "%.*s.%.*s", (int)first - 1, name + 1, (int)strcspn(rest, "("),
                    rest);
        for (char *slash = plain; (slash = strchr(slash, '/'));)
            *slash = '.';
        return plain;
    }
    size_t method = strcspn(rest, " :(");
    if (name[first] != ' ' || rest[method] != '(' || !memchr(rest, '.', method) ||
        !text_ends_with(rest, ")"))
        return NULL;
    char *plain = memory_copy_string(rest);
    if (!whole)
        plain[method] = '\0';
    return plain;
}

/* "instance void [Assembly] Shop.Cart::Add(int32)" is Shop.Cart.Add. */
static char *demangle_dotnet(const char *name, bool whole)
{
    const char *method = strstr(name, "::");
    const char *type = NULL;
    for (const char *at = name; method && (at = strstr(at, " [")) && at < method; at++) {
        const char *end = at + strcspn(at, "]");
        if (end > at + 2 && end < method && end[1] == ' ')
            type = end + 2;
    }
    if (!type || !text_ends_with(method, ")"))
        return NULL;
    size_t size = strlen(name);
    char *plain = memory_resize(NULL, size, 1);
    text_format(plain, size, "%.*s.%s", (int)(method - type), type, method + 2);
    if (!whole)
        cut_parameters(plain);
    return plain;
}

size_t length_without_tier(const char *name)
{
    const char *tier = strrchr(name, '[');
    return tier && tier > name && tier[-1] == ')' && text_ends_with(tier, "]") && strstr(name, "::")
               ? (size_t)(tier - name)
               : strlen(name);
}

char *demangle(const char *name, bool whole)
{
    char *plain = text_starts_with(name, "_Z") || text_starts_with(name, "_R")
                      ? demangle_itanium_or_rust(name, whole)
                  : text_starts_with(name, "_D") ? demangle_d(name, whole)
                  : text_starts_with(name, "caml") && isupper((unsigned char)name[4])
                      ? demangle_ocaml(name)
                  : strstr(name, " [") && strstr(name, "::") ? demangle_dotnet(name, whole)
                                                             : demangle_java(name, whole);
    return plain ? plain : memory_copy_string(name);
}

/* 1 or -1 where template arguments open or close: not in "operator<<" or "->". */
static int nesting_step(const char *name, const char *at)
{
    const char *start = at;
    if (*at != '<' && *at != '>')
        return 0;
    while (start > name && strchr("<>-=", start[-1]))
        start--;
    /* Ruby has methods such as "Array#<<", "<=>" and "Point#>". */
    bool is_method = !start[strspn(start, "<>=")] && (start == name || strchr("#. ", start[-1])) &&
                     !memchr(name, '<', (size_t)(start - name));
    if (is_method || (start - name >= 8 && text_starts_with(start - 8, "operator")) ||
        (at > name && at[-1] == '-'))
        return 0;
    return *at == '<' ? 1 : -1;
}

/* Such as "<locals>", "<init>", "<top (required)>" or "<class:Cart>": it follows no name, so it is
 * one itself. Rust's "<Type as Trait>::method" and "f::<Type>" have their colons. */
static bool opens_a_name(const char *name, const char *at)
{
    size_t length = strcspn(at + 1, "<>") + 1;
    return *at == '<' &&
           (at == name || strchr(" .#*~^+$/{(", at[-1]) ||
            (at[-1] == ':' && (at == name + 1 || at[-2] != ':'))) &&
           at[length] == '>' && !text_starts_with(at + length, ">::");
}

/* Empties the template arguments that lie `limit` deep, in place. */
static void collapse(char *name, int limit)
{
    AUTO_FREE char *before = memory_copy_string(name);
    int depth = 0;
    for (const char *at = before; *at; at++) {
        if (!depth && opens_a_name(before, at)) {
            size_t length = strcspn(at, ">");
            name = mempcpy(name, at, length + 1);
            at += length;
            continue;
        }
        int step = nesting_step(before, at);
        depth += MIN(step, 0);
        if (depth < limit)
            *name++ = *at;
        depth += MAX(step, 0);
    }
    *name = '\0';
}

static void erase(char *from, const char *to)
{
    memmove(from, to, strlen(to) + 1);
}

/* Rust's "<Type as Trait>::method" becomes "Type::method". */
static void unqualify(char *name)
{
    char *type_end = NULL;
    int depth = 0;
    for (char *at = name; *name == '<' && !opens_a_name(name, name) && *at; at++) {
        depth += nesting_step(name, at);
        if (!type_end && (!depth || (depth == 1 && text_starts_with(at, " as "))))
            type_end = at;
        if (!depth) {
            erase(type_end, at + 1);
            erase(name, name + 1);
            return;
        }
    }
}

/* Empties the lists of parameters. Parentheses that follow no name stay, as in Go's "(*T)". */
static void drop_parameters(char *name)
{
    for (char *at = name; (at = strchr(at, '(')); at++) {
        const char *end = at;
        int depth = 0;
        for (; *end && (depth += (*end == '(') - (*end == ')')); end++)
            continue;
        if (*end && at > name && !strchr(".: <", at[-1]))
            erase(at + 1, end);
    }
}

/* What a compiler puts after a dot, for a closure or a clone. */
static bool is_suffix(const char *part)
{
    static const char *const marks[] = {"func",  "gowrap",     "deferwrap", "abi",   "isra.",
                                        "part.", "constprop.", "lto_priv.", "llvm.", "cold."};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (text_starts_with(part, marks[i]) && isdigit((unsigned char)part[strlen(marks[i])]))
            return true;
    return !*part || text_equal(part, "cold");
}

/* NULL at the last part that names something: a closure or a lambda does not. Where no colon and no
 * space suggests a file's name, dots and slashes part packages, as in Java and Go. */
static const char *after_first_scope(const char *name, bool has_packages)
{
    if (has_packages) {
        const char *end = name + strcspn(name, "./[");
        return *end && *end != '[' && !is_suffix(end + 1) ? end + 1 : NULL;
    }
    const char *scope = strstr(name, "::");
    return scope && scope[2] && scope[2] != '{' ? scope + 2 : NULL;
}

static bool fits(const char *name, size_t width)
{
    return (size_t)text_width(name) <= width;
}

char *shorten_name(const char *name, size_t width)
{
    char *text = memory_copy_string(name);
    for (int limit = 4; limit && !fits(text, width); limit--) {
        if (limit == 1)
            unqualify(text);
        collapse(text, limit);
    }
    for (char *empty = text; !fits(name, width) && (empty = strstr(empty, "::<>"));)
        erase(empty, empty + strlen("::<>"));
    if (!fits(text, width))
        drop_parameters(text);
    bool has_packages = !strpbrk(text, ": ");
    size_t separator = has_packages ? 1 : 2;
    const char *rest = text;
    for (const char *next; !fits(rest, width) && (next = after_first_scope(rest, has_packages));)
        rest = next;
    erase(text, rest > text && fits(rest - separator, width) ? rest - separator : rest);
    return text;
}
