#include "symbolize/demangle.h"

#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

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

/* NULL at the last part that names something: a closure or a lambda does not. */
static const char *after_first_scope(const char *name)
{
    const char *scope = strstr(name, "::");
    return scope && scope[2] && scope[2] != '{' ? scope + 2 : NULL;
}

char *shorten_name(const char *name, size_t width)
{
    char *text = memory_copy_string(name);
    for (int limit = 4; limit && strlen(text) > width; limit--) {
        if (limit == 1)
            unqualify(text);
        collapse(text, limit);
    }
    for (char *empty; strlen(name) > width && (empty = strstr(text, "::<>"));)
        erase(empty, empty + strlen("::<>"));
    const char *rest = text;
    while (strlen(rest) > width && after_first_scope(rest))
        rest = after_first_scope(rest);
    erase(text, rest - (rest > text && strlen(rest) + 2 <= width ? 2 : 0));
    return text;
}
