// A small numerical program with several kinds of cost, to look at: solver [SECONDS]
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <thread>
#include <vector>

#include "work.h"

namespace solver
{

struct Matrix {
    std::vector<uint32_t> columns;
    std::vector<double> values;
};

constexpr size_t rows = 1 << 18;
constexpr size_t per_row = 12;

KEEP Matrix assemble(uint64_t seed)
{
    Matrix matrix{std::vector<uint32_t>(rows * per_row), std::vector<double>(rows * per_row)};
    for (size_t i = 0; i < rows * per_row; i++) {
        matrix.columns[i] = next_random(&seed) % rows;
        matrix.values[i] = 1.0 / per_row;
    }
    return matrix;
}

KEEP void matvec(const Matrix &matrix, const std::vector<double> &in, std::vector<double> &out)
{
    for (size_t row = 0; row < rows; row++) {
        double sum = 0;
        for (size_t i = row * per_row; i < (row + 1) * per_row; i++)
            sum += matrix.values[i] * in[matrix.columns[i]];
        out[row] = sum;
    }
}

KEEP void relax(std::vector<double> &values)
{
    for (double &value : values)
        value = std::sin(value * 1000);
}

template <typename T> KEEP T median(std::vector<T> values)
{
    auto middle = values.begin() + static_cast<long>(values.size() / 2);
    std::nth_element(values.begin(), middle, values.end());
    return *middle;
}

KEEP size_t count_levels(const std::vector<double> &values)
{
    std::map<long, int> levels;
    for (size_t i = 0; i < values.size(); i += 16)
        levels[std::lround(values[i] * 1e4)]++;
    return levels.size();
}

KEEP void solve(double deadline)
{
    std::vector<double> x(rows);
    std::vector<double> y(rows);
    uint64_t seed = 7;
    for (double &value : x)
        value = static_cast<double>(next_random(&seed) % 1000);
    for (int round = 1; seconds_on(CLOCK_MONOTONIC) < deadline; round++) {
        Matrix matrix = assemble(seed + round);
        for (int step = 0; step < 3 + round / 16 % 5; step++) {
            matvec(matrix, x, y);
            matvec(matrix, y, x);
        }
        relax(x);
        seed += count_levels(x) + static_cast<uint64_t>(std::fabs(median(x)));
    }
}

} // namespace solver

int main(int argc, char **argv)
{
    double deadline = seconds_on(CLOCK_MONOTONIC) + (argc > 1 ? std::strtod(argv[1], nullptr) : 60);
    std::thread worker(solver::solve, deadline);
    worker.join();
}
