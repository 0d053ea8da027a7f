// Finds the joint rows that the others imply, exactly or but for a small error in the joints' coordinates.
// It serves ccp_chrono.h, and is no part of the interface.
//
// A rigid solve takes such an error at its word: two hinges whose axes are a micrometre apart lock a door.
#pragma once

#include <Eigen/Sparse>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

namespace ccp::detail {

// A column for each joint row, of length 1. Masses play no part, and turning counts by how far it moves a body's joints.
using Columns = Eigen::SparseMatrix<double>;

class Redundancy {
  public:
    // `owners` has the variable, such as a body, of each velocity. A row is implied if changing each variable's part
    // of the rows by the share `tolerance` can make it so.
    void Find(const Columns& columns, const std::vector<int>& owners, double tolerance) {
        implied_.clear();
        entries_.clear();
        if (tolerance > 0 && columns.cols() > 1) {
            const std::vector<char> is_suspect = Suspects(columns);
            const int suspects = std::count(is_suspect.begin(), is_suspect.end(), 1);
            if (suspects > FEW_SUSPECTS) {
                ExamineByParts(columns, owners, tolerance);
            } else if (suspects > 0) {
                for (const auto& rows : Mechanisms(columns, owners)) Examine(columns, owners, rows, is_suspect, tolerance);
            }
        }
        if (implied_.empty()) return;
        stresses_.resize(columns.cols(), implied_.size());
        stresses_.setFromTriplets(entries_.begin(), entries_.end());
        overlaps_.compute(Columns(stresses_.transpose() * stresses_));
    }

    const std::vector<int>& Implied() const { return implied_; }
    const Columns& Stresses() const { return stresses_; }

    // Removes the self-stresses. Of offsets that leaves the nearest that agree, and of impulses the smallest.
    void Project(Eigen::VectorXd& values) const {
        values -= stresses_ * overlaps_.solve(Eigen::VectorXd(stresses_.transpose() * values));
    }

    // Has the other rows carry the implied rows' impulses.
    void Concentrate(Eigen::VectorXd& impulses) const {
        for (size_t at = 0; at < implied_.size(); at++) impulses -= double(impulses[implied_[at]]) * stresses_.col(at);
    }

  private:
    // A row is suspect if its squared distance from the rows before it is below this. The others are a sound basis.
    static constexpr double SUSPECT = 1e-2;
    // Keeps the pivots of dependent rows positive.
    static constexpr double SHIFT = 1e-12;
    // A suspect costs a solve with its whole mechanism. Where there are more, the short loops are found first, in runs of
    // so many consecutive variables, and then in runs that are longer by this factor.
    static constexpr int FEW_SUSPECTS = 50, SHORTEST_RUN = 8, RUN_GROWTH = 8;
    // A self-stress's entries below this are rounding.
    static constexpr double NEGLIGIBLE = 1e-12;

    // Impulses with 1 in one suspect row that cancel as far as they can, and the motion that is left of them.
    struct Stress {
        int row;
        Eigen::VectorXd impulses, motion;
    };

    static std::vector<char> Suspects(const Columns& columns) {
        Eigen::SimplicialLDLT<Columns> factor;
        factor.setShift(SHIFT).compute(Columns(columns.transpose() * columns));
        std::vector<char> is_suspect(columns.cols(), 0);
        if (factor.info() != Eigen::Success) return is_suspect;
        const Eigen::VectorXd pivots = factor.vectorD();
        for (int row = 0; row < columns.cols(); row++) is_suspect[row] = pivots[factor.permutationP().indices()[row]] < SUSPECT;
        return is_suspect;
    }

    // The rows of each set of variables that joints connect.
    static std::vector<std::vector<int>> Mechanisms(const Columns& columns, const std::vector<int>& owners) {
        std::vector<int> parents(owners.back() + 1);
        std::iota(parents.begin(), parents.end(), 0);
        const auto root = [&](int velocity) {
            int at = owners[velocity];
            while (parents[at] != at) at = parents[at] = parents[parents[at]];
            return at;
        };
        const auto first = [&](int row) { return Columns::InnerIterator(columns, row).index(); };
        for (int row = 0; row < columns.cols(); row++) {
            for (Columns::InnerIterator entry(columns, row); entry; ++entry) {
                const int joined = root(first(row));
                parents[root(entry.index())] = joined;
            }
        }
        std::vector<std::vector<int>> mechanisms(parents.size());
        for (int row = 0; row < columns.cols(); row++) mechanisms[root(first(row))].push_back(row);
        return mechanisms;
    }

    void ExamineByParts(const Columns& columns, const std::vector<int>& owners, double tolerance) {
        std::vector<char> is_implied(columns.cols(), 0);
        for (int64_t run = SHORTEST_RUN; run == SHORTEST_RUN || run / RUN_GROWTH <= owners.back(); run *= RUN_GROWTH) {
            std::vector<int> inside;
            std::vector<Eigen::Triplet<double>> picks;
            for (int row = 0; row < columns.cols(); row++) {
                const int *first = columns.innerIndexPtr() + columns.outerIndexPtr()[row], *last = first + columns.col(row).nonZeros() - 1;
                if (is_implied[row] || owners[*first] / run != owners[*last] / run) continue;
                picks.emplace_back(row, inside.size(), 1);
                inside.push_back(row);
            }
            if (inside.empty()) continue;
            Columns choice(columns.cols(), inside.size());
            choice.setFromTriplets(picks.begin(), picks.end());
            const Columns part = columns * choice;
            const std::vector<char> is_suspect_inside = Suspects(part);
            std::vector<char> is_suspect(columns.cols(), 0);
            for (size_t at = 0; at < inside.size(); at++) is_suspect[inside[at]] = is_suspect_inside[at];
            for (auto& rows : Mechanisms(part, owners)) {
                for (int& row : rows) row = inside[row];
                Examine(columns, owners, rows, is_suspect, tolerance);
            }
            for (int row : implied_) is_implied[row] = 1;
        }
    }

    void Examine(const Columns& all, const std::vector<int>& all_owners, std::vector<int> rows,
                 const std::vector<char>& is_suspect, double tolerance) {
        const int sound = std::stable_partition(rows.begin(), rows.end(), [&](int row) { return !is_suspect[row]; }) - rows.begin();
        const int count = rows.size();
        if (sound == count) return;

        std::vector<int> velocities, owners;
        for (int row : rows) {
            for (Columns::InnerIterator entry(all, row); entry; ++entry) velocities.push_back(entry.index());
        }
        std::sort(velocities.begin(), velocities.end());
        velocities.erase(std::unique(velocities.begin(), velocities.end()), velocities.end());
        for (int velocity : velocities) owners.push_back(all_owners[velocity]);
        Columns columns(velocities.size(), count);
        for (int at = 0; at < count; at++) {
            columns.startVec(at);
            for (Columns::InnerIterator entry(all, rows[at]); entry; ++entry) {
                const auto place = std::lower_bound(velocities.begin(), velocities.end(), entry.index());
                columns.insertBack(place - velocities.begin(), at) = entry.value();
            }
        }
        columns.finalize();
        const Columns basis = columns.leftCols(sound), sizes = columns.cwiseAbs();
        const Eigen::SimplicialLDLT<Columns> factor(Columns(basis.transpose() * basis));
        if (factor.info() != Eigen::Success) return;

        // The impulses do the work |motion|² on their motion. That is compared with the most that they do on one
        // variable before they cancel, which neither a long chain nor a steep gear makes large.
        const auto is_implied = [&](const Stress& stress) {
            const Eigen::VectorXd loads = sizes * stress.impulses.cwiseAbs();
            double most = 0;
            for (size_t first = 0, end = 0; first < owners.size(); first = end) {
                while (end < owners.size() && owners[end] == owners[first]) end++;
                most = std::max(most, loads.segment(first, end - first).norm() * stress.motion.segment(first, end - first).norm());
            }
            if (stress.motion.squaredNorm() > tolerance * most) return false;
            for (int at = 0; at < count; at++) {
                if (std::abs(stress.impulses[at]) > NEGLIGIBLE) entries_.emplace_back(rows[at], implied_.size(), stress.impulses[at]);
            }
            implied_.push_back(rows[stress.row]);
            return true;
        };
        std::vector<Stress> open;
        for (int at = sound; at < count; at++) {
            Stress stress = {at, Eigen::VectorXd::Unit(count, at), columns.col(at)};
            // The second round restores the digits that the product of the columns has lost.
            for (int round = 0; round < 2; round++) {
                stress.impulses.head(sound) -= factor.solve(Eigen::VectorXd(basis.transpose() * stress.motion));
                stress.motion = columns * stress.impulses;
            }
            if (!is_implied(stress)) open.push_back(std::move(stress));
        }
        // The rest join the basis, the most independent first, which may imply the others.
        while (!open.empty()) {
            const auto is_shorter = [](const Stress& a, const Stress& b) { return a.motion.squaredNorm() < b.motion.squaredNorm(); };
            std::iter_swap(std::max_element(open.begin(), open.end(), is_shorter), open.end() - 1);
            const Stress joining = std::move(open.back());
            open.pop_back();
            for (Stress& stress : open) {
                const double share = stress.motion.dot(joining.motion) / joining.motion.squaredNorm();
                stress.impulses -= share * joining.impulses;
                stress.motion -= share * joining.motion;
            }
            open.erase(std::remove_if(open.begin(), open.end(), is_implied), open.end());
        }
    }

    std::vector<int> implied_;
    std::vector<Eigen::Triplet<double>> entries_;
    // A column for each implied row: impulses that have 1 there, 0 in the rows implied before it, and move nothing.
    Columns stresses_;
    Eigen::SimplicialLDLT<Columns> overlaps_;
};

}  // namespace ccp::detail
