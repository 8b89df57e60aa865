#include "runtime/runtime.h"

#include "base/text.h"
#include "runtime/dotnet/dotnet.h"
#include "runtime/go/go.h"
#include "runtime/hotspot/hotspot.h"
#include "runtime/php/php.h"
#include "runtime/python/python.h"
#include "runtime/ruby/ruby.h"
#include "runtime/tokio/tokio.h"
#include "runtime/v8/v8.h"

static const struct runtime perl_runtime = {
    .unread_objects = "perl,libperl",
    .unread_advice = "Perl's own functions are not shown, as pmutop does not read its interpreter. "
                     "A profiler that runs inside it has them: perl -d:NYTProf"};

static const struct runtime lua_runtime = {
    .unread_objects = "lua,liblua,luajit,libluajit",
    .unread_advice = "Lua's own functions are not shown, as pmutop does not read its interpreter. "
                     "A profiler that runs inside it has them, such as luajit -jp"};

const struct runtime *const runtime_table[] = {
    &python_runtime, &hotspot_runtime, &v8_runtime,   &ruby_runtime, &php_runtime, &dotnet_runtime,
    &go_runtime,     &tokio_runtime,   &perl_runtime, &lua_runtime,  NULL};

unsigned runtime_bit(const struct runtime *runtime)
{
    unsigned bit = 1;
    for (size_t row = 0; runtime_table[row] && runtime_table[row] != runtime; row++)
        bit *= 2;
    return bit;
}

const struct runtime *runtime_of_walker(enum walker walker)
{
    const struct runtime *const *row = runtime_table;
    while (!(*row)->frames || (*row)->frames->walker != walker)
        row++;
    return *row;
}

bool runtime_is_versioned_name(const char *name, const char *word)
{
    const char *version = text_starts_with(name, word) ? name + strlen(word) : NULL;
    return version && !version[strspn(version, "0123456789.t")];
}

const struct runtime *runtime_of_function(const struct module *module, const char *symbol)
{
    bool is_named = module && module->identity.kind == MODULE_FUNCTION;
    RUNTIME_EACH(row)
    {
        if (is_named ? (*row)->object && text_equal(module->name, (*row)->object)
                     : (*row)->jit_prefix && text_starts_with(symbol, (*row)->jit_prefix))
            return *row;
    }
    return NULL;
}

const struct runtime *runtime_of_evaluator(const char *symbol)
{
    RUNTIME_EACH(row)
    {
        if ((*row)->evaluator && text_equal(symbol, (*row)->evaluator))
            return *row;
    }
    return NULL;
}

const struct runtime *runtime_unread_in(const char *object)
{
    char name[32];
    size_t length = strcspn(object, "0123456789.-");
    text_copy_span(name, sizeof name, object, length);
    RUNTIME_EACH(row)
    {
        if ((*row)->unread_objects && text_list_has((*row)->unread_objects, name) &&
            (object[length] != '-' || strchr("0123456789", object[length + 1])))
            return *row;
    }
    return NULL;
}

bool runtime_owns(const struct module *module, const char *symbol)
{
    const struct runtime *own =
        module->identity.kind == MODULE_FUNCTION ? runtime_of_function(module, symbol) : NULL;
    RUNTIME_EACH(row)
    {
        if ((!own || own == *row) &&
            (text_starts_with_any(module->name, (*row)->library_objects) ||
             text_starts_with_any(symbol, (*row)->library_functions) ||
             ((*row)->is_library_path && (*row)->is_library_path(module->path))))
            return true;
    }
    return false;
}

bool runtime_is_package(const struct module *module, const char *symbol)
{
    const struct runtime *own = runtime_of_function(module, symbol);
    const char *name = text_base_name(module->path);
    bool is_launcher =
        !strchr(name, '.') && name - module->path >= 4 && !strncmp(name - 4, "bin/", 4);
    return is_launcher || runtime_is_package_path(module->path) ||
           (own && text_starts_with_any(symbol, own->package_functions));
}

bool runtime_is_package_path(const char *path)
{
    RUNTIME_EACH(row)
    {
        if ((*row)->package_folder && strstr(path, (*row)->package_folder))
            return true;
    }
    return false;
}

bool runtime_has_root(const char *symbol)
{
    RUNTIME_EACH(row)
    {
        if ((*row)->roots && text_list_has((*row)->roots, symbol))
            return true;
    }
    return false;
}
