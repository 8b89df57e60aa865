#include "symbolize/demangle.h"

#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include <ctype.h>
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

char *demangle(const char *name, bool whole)
{
    if (!text_starts_with(name, "_Z") && !text_starts_with(name, "_R"))
        return memory_copy_string(name);
    size_t length = mangled_length(name);
    AUTO_FREE char *mangled = memory_copy_string(name);
    mangled[length] = '\0';
    AUTO_FREE char *plain =
        cplus_demangle(mangled, DMGL_AUTO | DMGL_ANSI | (whole ? DMGL_PARAMS | DMGL_RET_DROP : 0));
    if (!plain)
        return memory_copy_string(name);
    const char *suffix = text_starts_with(name + length, ".llvm.") ? "" : name + length;
    size_t size = strlen(plain) + strlen(suffix) + 1;
    char *result = memory_resize(NULL, size, 1);
    text_format(result, size, "%s%s", plain, suffix);
    return result;
}

/* 1 or -1 where template arguments open or close: not in "operator<<" or "->". */
static int nesting_step(const char *name, const char *at)
{
    const char *start = at;
    if (*at != '<' && *at != '>')
        return 0;
    while (start > name && strchr("<>-=", start[-1]))
        start--;
    if ((start - name >= 8 && text_starts_with(start - 8, "operator")) ||
        (at > name && at[-1] == '-'))
        return 0;
    return *at == '<' ? 1 : -1;
}

/* Empties the template arguments that lie `limit` deep, in place. */
static void collapse(char *name, int limit)
{
    AUTO_FREE char *before = memory_copy_string(name);
    int depth = 0;
    for (const char *at = before; *at; at++) {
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
    for (char *at = name; *name == '<' && *at; at++) {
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

/* The JVM writes "void java.util.Vector.add()". */
static void drop_result_type(char *name)
{
    const char *space = strchr(name, ' ');
    if (space && !strchr(name, ':') && !strchr(space + 1, ' ') && text_ends_with(name, "()"))
        erase(name, space + 1);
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
        if (limit > 1 || !(strstr(text, ".<init>") || strstr(text, ".<clinit>")))
            collapse(text, limit);
    }
    for (char *empty; !fits(name, width) && (empty = strstr(text, "::<>"));)
        erase(empty, empty + strlen("::<>"));
    if (!fits(text, width))
        drop_parameters(text);
    if (!fits(text, width))
        drop_result_type(text);
    bool has_packages = !strpbrk(text, ": ");
    size_t separator = has_packages ? 1 : 2;
    const char *rest = text;
    while (!fits(rest, width) && after_first_scope(rest, has_packages))
        rest = after_first_scope(rest, has_packages);
    erase(text, rest > text && fits(rest - separator, width) ? rest - separator : rest);
    return text;
}
