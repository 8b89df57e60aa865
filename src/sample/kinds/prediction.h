/* What a branch record says of one branch. A plain value. */
#pragma once

enum prediction {
    PREDICTION_UNTOLD,
    PREDICTION_WRONG,
    PREDICTION_RIGHT,
    PREDICTION_DOUBTED /* right, says a source that may never say otherwise */
};
