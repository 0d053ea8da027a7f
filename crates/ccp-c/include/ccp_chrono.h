// A solver for Project Chrono 10 that solves each step of a ChSystemNSC through ccp's C interface.
//
//     auto solver = chrono_types::make_shared<ccp::ChronoSolver>("auto", "coulomb");
//     system.SetSolver(solver);
#pragma once

#include <ccp.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <chrono/solver/ChConstraintRollingNormal.h>
#include <chrono/solver/ChConstraintTwoGenericBoxed.h>
#include <chrono/solver/ChSolverVI.h>

namespace ccp {

// Every error is a std::runtime_error. A solve that falls short is none: Chrono gets its best iterate.
class ChronoSolver : public chrono::ChSolverVI {
  public:
    // The model is "relaxed", as in Chrono's own solvers, or "coulomb".
    explicit ChronoSolver(const std::string& solver = "auto", const std::string& model = "relaxed") {
        ccp_session* made = nullptr;
        Check(ccp_session_new(CCP_ABI_VERSION, solver.c_str(), &made));
        session_.reset(made);
        Set("model", model);
    }

    // Sets an option of ccp_session_set, such as "tol" or "max_iter".
    void Set(const std::string& name, const std::string& value) {
        Check(ccp_session_set(session_.get(), name.c_str(), value.c_str()));
    }

    // Whether a solve starts from the reactions that Chrono has kept from the last step. It does by default.
    void EnableWarmStart(bool enable) { warm_start_ = enable; }

    // Writes the last solve's problem, in the format of the extension. Call it after DoStepDynamics.
    void Save(const std::string& path) const { Check(ccp_session_save(session_.get(), path.c_str())); }

    // The last solve. Its impulses have the contacts first, then limits, joints and boxed rows.
    const ccp_result& GetResult() const { return result_; }

    // How many solves have ended without converging.
    size_t GetShortfalls() const { return shortfalls_; }

    bool IsIterative() const override { return false; }
    bool IsDirect() const override { return false; }
    bool SolveRequiresMatrix() const override { return true; }

    // Returns the residual.
    double Solve(chrono::ChSystemDescriptor& descriptor) override {
        ListRows(descriptor);
        const size_t dofs = descriptor.CountActiveVariables(), rows = rows_.size();
        Paste(mass_, dofs, dofs, mass_width_, [&] { descriptor.PasteMassKRMMatrixInto(mass_); });
        Paste(jacobian_, rows, dofs, jacobian_width_, [&] {
            for (size_t row = 0; row < rows; row++) rows_[row]->PasteJacobianInto(jacobian_, row, 0);
        });
        k_.setZero(dofs);
        descriptor.BuildFbVector(k_);
        for (auto* vector : {&b_, &compliance_, &start_}) vector->resize(rows);
        for (size_t row = 0; row < rows; row++) {
            b_[row] = rows_[row]->GetRightHandSide();
            compliance_[row] = std::abs(rows_[row]->GetComplianceTerm());
            start_[row] = warm_start_ ? rows_[row]->GetLagrangeMultiplier() : 0;
        }

        ccp_problem problem = {};
        problem.dofs = dofs;
        problem.rows = rows;
        problem.M = {CCP_SPARSE_ROWS | CCP_NO_MIRROR, mass_.valuePtr(), mass_.outerIndexPtr(), mass_.innerIndexPtr()};
        problem.D = {CCP_SPARSE_COLUMNS, jacobian_.valuePtr(), jacobian_.outerIndexPtr(), jacobian_.innerIndexPtr()};
        problem.compliance = {CCP_DIAGONAL, compliance_.data(), nullptr, nullptr};
        problem.k = k_.data();
        problem.b = b_.data();
        problem.constraint_count = laws_.size();
        problem.constraints = laws_.data();
        problem.start = start_.data();
        Check(ccp_session_solve(session_.get(), &problem, &result_));

        shortfalls_ += result_.status != CCP_CONVERGED;
        for (size_t row = 0; row < rows; row++) rows_[row]->SetLagrangeMultiplier(result_.impulses[row]);
        k_ = Eigen::Map<const Eigen::VectorXd>(result_.velocities, dofs);
        descriptor.FromVectorToVariables(k_);
        return result_.residual;
    }

  private:
    static void Check(int32_t code) {
        if (code != CCP_OK) throw std::runtime_error(std::string("ccp: ") + ccp_last_error());
    }

    // Chrono inserts entry by entry, which is fast only into reserved room. `width` follows the longest row.
    template <typename Fill>
    static void Paste(chrono::ChSparseMatrix& matrix, size_t rows, size_t columns, int& width, Fill fill) {
        matrix.resize(rows, columns);
        if (rows == 0) return;
        matrix.reserve(Eigen::VectorXi::Constant(rows, width));
        fill();
        matrix.makeCompressed();
        const int* starts = matrix.outerIndexPtr();
        for (size_t row = 0; row < rows; row++) width = std::max(width, std::min(starts[row + 1] - starts[row], 256));
    }

    // Lists the active rows with their laws. Contacts come first, which is ccp's fastest order.
    void ListRows(chrono::ChSystemDescriptor& descriptor) {
        using namespace chrono;
        rows_.clear();
        laws_.clear();
        singles_.clear();
        size_t active = 0;
        for (ChConstraint* row : descriptor.GetConstraints()) {
            if (!row->IsActive()) continue;
            active++;
            if (row->GetMode() != ChConstraint::Mode::FRICTION) {
                AddSingle(row, row->IsUnilateral() ? CCP_UNILATERAL : CCP_BILATERAL);
            } else if (typeid(*row) == typeid(ChConstraintContactTangential)) {
                continue;
            } else if (auto* normal = dynamic_cast<ChConstraintContactNormal*>(row)) {
                const double mu = normal->GetFrictionCoefficient();
                laws_.push_back({CCP_CONTACT, {2, 0, 0}, {mu, mu, 0, 0, 0}, normal->GetCohesion(), 0, 0});
                rows_.insert(rows_.end(), {row, normal->GetTangentialConstraintU(), normal->GetTangentialConstraintV()});
            } else if (auto* spin = dynamic_cast<ChConstraintRollingNormal*>(row)) {
                AddRolling(spin);
            }
        }
        for (int32_t kind : {CCP_UNILATERAL, CCP_BILATERAL, CCP_INTERVAL}) {
            for (const auto& [row, law] : singles_) {
                if (law.kind != kind) continue;
                rows_.push_back(row);
                laws_.push_back(law);
            }
        }
        if (rows_.size() != active)
            throw std::runtime_error("ccp: a friction row is of an unknown class, or only a part of a contact is active");
    }

    void AddSingle(chrono::ChConstraint* row, int32_t kind) {
        ccp_constraint law = {};
        law.kind = kind;
        if (auto* box = dynamic_cast<chrono::ChConstraintTwoGenericBoxed*>(row)) {
            law.kind = CCP_INTERVAL;
            law.lower = box->GetBoxedMin();
            law.upper = box->GetBoxedMax();
        }
        singles_.emplace_back(row, law);
    }

    // Extends the last contact.
    void AddRolling(chrono::ChConstraintRollingNormal* spin) {
        if (rows_.size() < 3 || rows_[rows_.size() - 3] != spin->GetNormalConstraint())
            throw std::runtime_error("ccp: a contact's rolling rows do not follow its tangents");
        ccp_constraint& law = laws_.back();
        if (law.cohesion != 0)
            throw std::runtime_error("ccp: a contact has both cohesion and rolling friction, which Chrono combines in no single cone");
        int group = 1, at = 2;
        // With a coefficient of 0, Chrono does not bound the spinning torque at all.
        if (spin->GetSpinningFrictionCoefficient() == 0) {
            AddSingle(spin, CCP_BILATERAL);
        } else {
            law.groups[group++] = 1;
            law.mu[at++] = spin->GetSpinningFrictionCoefficient();
            rows_.push_back(spin);
        }
        law.groups[group] = 2;
        law.mu[at] = law.mu[at + 1] = spin->GetRollingFrictionCoefficient();
        rows_.insert(rows_.end(), {spin->GetRollingConstraintU(), spin->GetRollingConstraintV()});
    }

    std::unique_ptr<ccp_session, void (*)(ccp_session*)> session_{nullptr, ccp_session_free};
    ccp_result result_ = {};
    size_t shortfalls_ = 0;
    bool warm_start_ = true;
    std::vector<chrono::ChConstraint*> rows_;
    std::vector<ccp_constraint> laws_;
    std::vector<std::pair<chrono::ChConstraint*, ccp_constraint>> singles_;
    chrono::ChSparseMatrix mass_, jacobian_;
    int mass_width_ = 3, jacobian_width_ = 12;
    chrono::ChVectorDynamic<> k_;
    std::vector<double> b_, compliance_, start_;
};

}  // namespace ccp
