#include "metric/formula.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>

#include "base/text.h"
#include "event/event.h"

struct compiler {
    struct formula *formula;
    const char *at;
    formula_resolver *resolve;
    void *context;
    struct error *error;
};

bool formula_push(struct formula *formula, struct formula_step step, struct error *error)
{
    if (formula->count == FORMULA_MOST_STEPS)
        return fail_usage(error, "the formula has more than %d terms and operators",
                          FORMULA_MOST_STEPS);
    formula->steps[formula->count++] = step;
    return true;
}

static bool push_operator(const struct compiler *compiler, char symbol)
{
    return formula_push(compiler->formula,
                        (struct formula_step){STEP_OPERATOR, (unsigned)symbol, 0}, compiler->error);
}

static char peek(struct compiler *compiler)
{
    compiler->at += strspn(compiler->at, " \t");
    return *compiler->at;
}

static bool expected(const struct compiler *compiler, const char *what)
{
    if (!*compiler->at)
        return fail_usage(compiler->error, "the formula ends where %s should follow", what);
    return fail_usage(compiler->error, "expected %s at '%.24s'", what, compiler->at);
}

static bool take(struct compiler *compiler, const char *quoted_symbol)
{
    if (peek(compiler) != quoted_symbol[1])
        return expected(compiler, quoted_symbol);
    compiler->at++;
    return true;
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || (character && strchr("_.:", character));
}

static bool read_name(struct compiler *compiler, char *name, size_t size)
{
    const char *start = compiler->at;
    const char *end = start;
    bool quoted = *start == '"' || *start == '\'';
    if (quoted) {
        end = strchr(start + 1, *start);
        start++;
    }
    while (!quoted && (is_name_character(*end) || (*end == '-' && is_name_character(end[1]))))
        end++;
    if (!end || end == start)
        return expected(compiler, "a name and its closing quote");
    if ((size_t)(end - start) >= size)
        return fail_usage(compiler->error, "the name '%.40s...' is too long", start);
    text_copy_span(name, size, start, (size_t)(end - start));
    compiler->at = end + quoted;
    return true;
}

/* A program that has the library may have chosen a decimal comma. */
static bool compile_number(struct compiler *compiler)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    char *end;
    if (!plain)
        memory_exhausted();
    double number = strtod_l(compiler->at, &end, plain);
    freelocale(plain);
    if (end == compiler->at || !isfinite(number))
        return expected(compiler, "a number");
    compiler->at = end;
    return formula_push(compiler->formula, (struct formula_step){STEP_NUMBER, 0, number},
                        compiler->error);
}

/* NOLINTBEGIN(misc-no-recursion): compile_factor() bounds the depth */
static bool compile_sum(struct compiler *compiler);
static bool compile_factor(struct compiler *compiler);

static bool compile_named(struct compiler *compiler)
{
    char name[EVENT_NAME_SIZE];
    if (!read_name(compiler, name, sizeof name))
        return false;
    if (peek(compiler) != '(')
        return compiler->resolve(compiler->context, name, compiler->formula, compiler->error);
    bool least = strcasecmp(name, "min") == 0;
    if (!least && strcasecmp(name, "max") != 0)
        return fail_usage(compiler->error, "unknown function '%s': there are min and max", name);
    return take(compiler, "'('") && compile_sum(compiler) && take(compiler, "','") &&
           compile_sum(compiler) && take(compiler, "')'") &&
           push_operator(compiler, least ? '<' : '>');
}

static bool compile_operand(struct compiler *compiler)
{
    char next = peek(compiler);
    if (next == '(')
        return take(compiler, "'('") && compile_sum(compiler) && take(compiler, "')'");
    if (next == '-')
        return take(compiler, "'-'") &&
               formula_push(compiler->formula, (struct formula_step){0}, compiler->error) &&
               compile_factor(compiler) && push_operator(compiler, '-');
    if (isdigit((unsigned char)next) || next == '.')
        return compile_number(compiler);
    if (isalpha((unsigned char)next) || next == '_' || next == '"' || next == '\'')
        return compile_named(compiler);
    return expected(compiler, "a number, a name or '('");
}

static bool compile_factor(struct compiler *compiler)
{
    if (compiler->formula->depth == FORMULA_DEEPEST)
        return fail_usage(compiler->error,
                          "the formula is nested more than %d deep, or refers to itself",
                          FORMULA_DEEPEST);
    compiler->formula->depth++;
    bool compiled = compile_operand(compiler);
    compiler->formula->depth--;
    return compiled;
}

static bool compile_chain(struct compiler *compiler, const char *symbols,
                          bool (*compile_part)(struct compiler *))
{
    if (!compile_part(compiler))
        return false;
    while (peek(compiler) && strchr(symbols, *compiler->at)) {
        char symbol = *compiler->at++;
        if (!compile_part(compiler) || !push_operator(compiler, symbol))
            return false;
    }
    return true;
}

static bool compile_product(struct compiler *compiler)
{
    return compile_chain(compiler, "*/", compile_factor);
}

static bool compile_sum(struct compiler *compiler)
{
    return compile_chain(compiler, "+-", compile_product);
}
/* NOLINTEND(misc-no-recursion) */

bool formula_compile(struct formula *formula, const char *text, formula_resolver *resolve,
                     void *context, struct error *error)
{
    struct compiler compiler = {formula, text, resolve, context, error};
    return compile_sum(&compiler) && (!peek(&compiler) || expected(&compiler, "an operator"));
}

static double apply(unsigned symbol, double left, double right)
{
    if (isnan(left) || isnan(right))
        return NAN;
    switch (symbol) {
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    case '/':
        return right != 0 ? left / right : NAN;
    case '<':
        return fmin(left, right);
    default:
        return fmax(left, right);
    }
}

double formula_value(const struct formula *formula, const double *events, const double *facts)
{
    double stack[FORMULA_MOST_STEPS];
    size_t height = 0;
    for (size_t i = 0; i < formula->count; i++) {
        const struct formula_step *step = &formula->steps[i];
        if (step->kind != STEP_OPERATOR) {
            stack[height++] = step->kind == STEP_EVENT  ? events[step->index]
                              : step->kind == STEP_FACT ? facts[step->index]
                                                        : step->number;
        } else if (height >= 2) {
            height--;
            stack[height - 1] = apply(step->index, stack[height - 1], stack[height]);
        }
    }
    return height == 1 && isfinite(stack[0]) ? stack[0] : NAN;
}
