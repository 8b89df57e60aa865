/* Arithmetic over named inputs, compiled once and then evaluated for many rows. Any thread.
 *
 * The grammar has numbers, names, + - * /, parentheses, min(a, b) and max(a, b). A name may hold
 * hyphens, as events do, so a minus needs spaces around it; any other name goes in quotes. */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum { FORMULA_MOST_STEPS = 192, FORMULA_DEEPEST = 32 };

enum step_kind { STEP_NUMBER, STEP_EVENT, STEP_FACT, STEP_OPERATOR };

struct formula_step {
    enum step_kind kind;
    unsigned index; /* of an event or fact; or the operator, with '<' for min and '>' for max */
    double number;
};

/* In postfix order. A zeroed one is empty. */
struct formula {
    struct formula_step steps[FORMULA_MOST_STEPS];
    size_t count;
    int depth; /* while it is compiled */
};

/* Adds the steps for a name: by formula_push(), or by formula_compile() of what it stands for. */
typedef bool formula_resolver(void *context, const char *name, struct formula *formula,
                              struct error *error);

/* Appends the steps of a text. Faults of the text are usage errors. */
bool formula_compile(struct formula *formula, const char *text, formula_resolver *resolve,
                     void *context, struct error *error);
bool formula_push(struct formula *formula, struct formula_step step, struct error *error);
/* NAN if an input is NAN, or a divisor is 0. */
double formula_value(const struct formula *formula, const double *events, const double *facts);

#define FORMULA_EACH(step, formula, wanted)                                                        \
    for (const struct formula_step *step = (formula)->steps;                                       \
         step < (formula)->steps + (formula)->count; step++)                                       \
        if (step->kind == (wanted))
