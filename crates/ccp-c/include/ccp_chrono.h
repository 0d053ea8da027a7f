// A solver for Project Chrono 10 that solves each step of a ChSystemNSC through ccp's C interface.
//
//     auto solver = chrono_types::make_shared<ccp::ChronoSolver>("auto", "coulomb");
//     system.SetSolver(solver);
#pragma once

#include <ccp.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <iomanip>
#include <locale>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

// Chrono extends Eigen's matrices, so it comes before anything that uses them.
#include <chrono/solver/ChConstraintRollingNormal.h>
#include <chrono/solver/ChConstraintTwoGenericBoxed.h>
#include <chrono/solver/ChIterativeSolverVI.h>

#include <ccp_contradiction.h>
#include <ccp_redundancy.h>

namespace ccp {

namespace detail {

// A Jacobian in compressed rows. Chrono's own matrix would keep only the last of a row's terms for one variable.
class Jacobian : private chrono::ChSparseMatrix {
  public:
    std::vector<int32_t> starts = {0}, indices;
    std::vector<double> values;

    // Drops all rows but the first so many.
    void Keep(size_t rows) {
        starts.resize(rows + 1);
        indices.resize(starts.back());
        values.resize(starts.back());
    }

    // Adds a row, and returns whether it moves anything.
    bool Add(const chrono::ChConstraint& row, size_t dofs) {
        if (size_t(cols()) != dofs || rows() == 0) resize(1, dofs);
        terms_.clear();
        row.PasteJacobianInto(*this, 0, 0);
        // A class of the user's may write past SetElement.
        if (nonZeros() > 0) {
            for (InnerIterator entry(*this, 0); entry; ++entry) terms_.emplace_back(entry.index(), entry.value());
            setZero();
        }
        if (!std::is_sorted(terms_.begin(), terms_.end())) std::sort(terms_.begin(), terms_.end());
        const size_t first = values.size();
        for (const auto& [dof, value] : terms_) {
            if (values.size() > first && indices.back() == dof) {
                values.back() += value;
            } else {
                indices.push_back(dof);
                values.push_back(value);
            }
        }
        starts.push_back(values.size());
        return std::any_of(values.begin() + first, values.end(), [](double value) { return value != 0; });
    }

  private:
    void SetElement(int, int dof, double value, bool) override { terms_.emplace_back(dof, value); }

    std::vector<std::pair<int32_t, double>> terms_;
};

}  // namespace detail

// Every error is a std::runtime_error. A solve that falls short is none: Chrono gets the impulses of ccp_result.
//
// AsIterative() gives SetMaxIterations, which is the option "max_iter", and SetTolerance, which is "tol". There is no
// limit by default, and a tolerance of 0 leaves ours as it is.
class ChronoSolver : public chrono::ChIterativeSolverVI {
  public:
    // The model is "relaxed", as in Chrono's own solvers, or "coulomb".
    explicit ChronoSolver(const std::string& solver = "auto", const std::string& model = "relaxed") {
        ccp_session* made = nullptr;
        Check(ccp_session_new(CCP_ABI_VERSION, solver.c_str(), &made));
        session_.reset(made);
        Set("model", model);
        m_max_iterations = set_iterations_;
        m_tolerance = set_tolerance_;
        m_warm_start = true;
    }

    // Sets an option of ccp_session_set, such as "tol" or "max_iter".
    void Set(const std::string& name, const std::string& value) {
        Check(ccp_session_set(session_.get(), name.c_str(), value.c_str()));
        if (name == "max_iter") m_max_iterations = set_iterations_ = int(std::min<double>(Number(value), INT_MAX));
        if (name == "tol") m_tolerance = set_tolerance_ = Number(value);
    }

    // Joints are taken as redundant if errors of this share in their coordinates explain the difference. 0 takes
    // every row as it is.
    void SetRedundancyTolerance(double tolerance) { redundancy_tolerance_ = tolerance; }

    // Writes the last solve's problem, in the format of the extension. Call it after DoStepDynamics.
    void Save(const std::string& path) const { Check(ccp_session_save(session_.get(), path.c_str())); }

    // The last solve. Its impulses have the contacts first, then limits, joints and boxed rows. Redundant rows, and
    // those that touch no active variable, are not among them.
    const ccp_result& GetResult() const { return result_; }

    // How many solves have ended without converging.
    size_t GetShortfalls() const { return shortfalls_; }

    // How many joint rows the last solve took as redundant, and the largest speed by which they disagreed.
    size_t GetRedundantRows() const { return redundancy_.Implied().size(); }
    double GetDisagreement() const { return disagreement_; }

    // Chrono's own would take memory for each iteration.
    void SetMaxIterations(int iterations) override { m_max_iterations = iterations; }
    double GetError() const override { return result_.residual; }
    bool IsIterative() const override { return true; }
    bool IsDirect() const override { return false; }
    chrono::ChIterativeSolver* AsIterative() override { return this; }
    bool SolveRequiresMatrix() const override { return true; }

    // Returns the residual.
    double Solve(chrono::ChSystemDescriptor& descriptor) override {
        if (m_max_iterations != set_iterations_) Set("max_iter", std::to_string(m_max_iterations));
        if (m_tolerance != set_tolerance_ && m_tolerance != 0) Set("tol", Text(m_tolerance));
        dofs_ = descriptor.CountActiveVariables();
        PasteMass(descriptor);
        ListRows(descriptor);
        k_.setZero(dofs_);
        descriptor.BuildFbVector(k_);

        ccp_problem problem = {};
        problem.dofs = dofs_;
        problem.rows = rows_.size();
        problem.M = {CCP_SPARSE_ROWS | CCP_NO_MIRROR, mass_.valuePtr(), mass_.outerIndexPtr(), mass_.innerIndexPtr()};
        problem.D = {CCP_SPARSE_COLUMNS, jacobian_.values.data(), jacobian_.starts.data(), jacobian_.indices.data()};
        problem.compliance = {CCP_DIAGONAL, compliance_.data(), nullptr, nullptr};
        problem.k = k_.data();
        problem.b = b_.data();
        problem.constraint_count = laws_.size();
        problem.constraints = laws_.data();
        problem.start = start_.data();
        Check(ccp_session_solve(session_.get(), &problem, &result_));

        ReportContradiction(descriptor);
        shortfalls_ += result_.status != CCP_CONVERGED;
        m_iterations = int(std::min<size_t>(result_.iterations, INT_MAX));
        for (chrono::ChConstraint* row : descriptor.GetConstraints()) row->SetLagrangeMultiplier(0);
        for (size_t row = 0; row < rows_.size(); row++) rows_[row]->SetLagrangeMultiplier(result_.impulses[row]);
        ShareReactions();
        k_ = Eigen::Map<const Eigen::VectorXd>(result_.velocities, dofs_);
        descriptor.FromVectorToVariables(k_);
        return result_.residual;
    }

  private:
    // A row with at least this entry for a body's translation pushes it, and so has a lever.
    static constexpr double PUSHING = 0.5;

    // Redundant rows contradict each other from a misfit of this many tolerances. Two joints can each be off by one,
    // and half a turn doubles that.
    static constexpr double CONTRADICTING = 4;

    // A row that is no part of a contact.
    struct Single {
        chrono::ChConstraint* row;
        ccp_constraint law;
        double offset, start;
        bool is_implied;
    };

    static void Check(int32_t code) {
        if (code != CCP_OK) throw std::runtime_error(std::string("ccp: ") + ccp_last_error());
    }

    // These two ignore the program's locale, which may have a decimal comma.
    static double Number(const std::string& text) {
        std::istringstream stream(text);
        double number = 0;
        stream.imbue(std::locale::classic());
        stream >> number;
        return number;
    }

    static std::string Text(double number) {
        std::ostringstream stream;
        stream.imbue(std::locale::classic());
        stream << std::setprecision(17) << number;
        return stream.str();
    }

    // Chrono inserts entry by entry, which is fast only into reserved room. That follows the longest row.
    void PasteMass(chrono::ChSystemDescriptor& descriptor) {
        mass_.resize(dofs_, dofs_);
        if (dofs_ == 0) return;
        mass_.reserve(Eigen::VectorXi::Constant(dofs_, mass_width_));
        descriptor.PasteMassKRMMatrixInto(mass_);
        mass_.makeCompressed();
        const int* starts = mass_.outerIndexPtr();
        for (size_t row = 0; row < dofs_; row++) mass_width_ = std::max(mass_width_, std::min(starts[row + 1] - starts[row], 256));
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
        if (rows_.size() + singles_.size() != active)
            throw std::runtime_error("ccp: a friction row is of an unknown class, or only a part of a contact is active");
        ReconcileJoints(descriptor);
        const size_t contacts = laws_.size();
        std::vector<const Single*> order;
        for (int32_t kind : {CCP_UNILATERAL, CCP_BILATERAL, CCP_INTERVAL}) {
            for (const Single& single : singles_) {
                if (single.law.kind != kind || single.is_implied) continue;
                rows_.push_back(single.row);
                laws_.push_back(single.law);
                order.push_back(&single);
            }
        }
        ReadRows(contacts, order);
    }

    // Reads the listed rows, and leaves out each constraint that moves nothing, as between sleeping or fixed bodies.
    void ReadRows(size_t contacts, const std::vector<const Single*>& singles) {
        jacobian_.Keep(0);
        for (auto* vector : {&b_, &compliance_, &start_}) vector->clear();
        size_t next = 0, kept_laws = 0;
        for (size_t index = 0; index < laws_.size(); index++) {
            const ccp_constraint law = laws_[index];
            const size_t first = next, kept = b_.size();
            next += 1 + law.groups[0] + law.groups[1] + law.groups[2];
            bool moves = false;
            for (size_t row = first; row < next; row++) moves |= jacobian_.Add(*rows_[row], dofs_);
            if (!moves) {
                jacobian_.Keep(kept);
                continue;
            }
            laws_[kept_laws++] = law;
            for (size_t at = first; at < next; at++) {
                chrono::ChConstraint* row = rows_[b_.size()] = rows_[at];
                const Single* single = index < contacts ? nullptr : singles[index - contacts];
                b_.push_back(single ? single->offset : row->GetRightHandSide());
                compliance_.push_back(std::abs(row->GetComplianceTerm()));
                start_.push_back(!m_warm_start ? 0 : single ? single->start : row->GetLagrangeMultiplier());
            }
        }
        laws_.resize(kept_laws);
        rows_.resize(b_.size());
    }

    // Marks the joint rows that the others imply, and gives those others the nearest offsets on which all agree.
    void ReconcileJoints(chrono::ChSystemDescriptor& descriptor) {
        joints_.clear();
        jacobian_.Keep(0);
        for (Single& single : singles_) {
            const bool is_rigid_joint = single.law.kind == CCP_BILATERAL && single.row->GetComplianceTerm() == 0 &&
                                        single.row->GetMode() != chrono::ChConstraint::Mode::FRICTION;
            if (is_rigid_joint && jacobian_.Add(*single.row, dofs_)) joints_.push_back(&single);
            jacobian_.Keep(joints_.size());
        }
        const int count = joints_.size();
        columns_.resize(0, 0);
        std::vector<int> owners;
        if (count > 0) {
            columns_ = Eigen::Map<const detail::Columns>(dofs_, count, jacobian_.values.size(), jacobian_.starts.data(),
                                                         jacobian_.indices.data(), jacobian_.values.data());
            Normalize(descriptor, columns_, owners);
        }
        redundancy_.Find(columns_, owners, redundancy_tolerance_);
        disagreement_ = 0;
        if (redundancy_.Implied().empty()) return;
        Eigen::VectorXd offsets(count), starts(count);
        for (int at = 0; at < count; at++) {
            offsets[at] = joints_[at]->offset / lengths_[at];
            starts[at] = joints_[at]->start * lengths_[at];
        }
        redundancy_.Project(offsets);
        redundancy_.Concentrate(starts);
        for (int at = 0; at < count; at++) {
            disagreement_ = std::max(disagreement_, std::abs(joints_[at]->offset - offsets[at] * lengths_[at]));
            joints_[at]->offset = offsets[at] * lengths_[at];
            joints_[at]->start = starts[at] / lengths_[at];
        }
        for (int at : redundancy_.Implied()) joints_[at]->is_implied = true;
    }

    // Measures each body's turning by the longest lever of its joints, and then gives the columns length 1.
    void Normalize(chrono::ChSystemDescriptor& descriptor, detail::Columns& columns, std::vector<int>& owners) {
        std::vector<chrono::ChVariables*> variables;
        owners.resize(dofs_);
        for (chrono::ChVariables* variable : descriptor.GetVariables()) {
            if (!variable->IsActive() || variable->GetDOF() == 0) continue;
            std::fill_n(owners.begin() + variable->GetOffset(), variable->GetDOF(), int(variables.size()));
            variables.push_back(variable);
        }
        const auto turns = [&](int dof) {
            return variables[owners[dof]]->GetDOF() == 6 && dof >= int(variables[owners[dof]]->GetOffset()) + 3;
        };
        std::vector<double> levers(variables.size(), 0);
        for (int row = 0; row < columns.cols(); row++) {
            for (detail::Columns::InnerIterator entry(columns, row); entry;) {
                const int owner = owners[entry.index()];
                double squares[2] = {0, 0};
                for (; entry && owners[entry.index()] == owner; ++entry) squares[turns(entry.index())] += entry.value() * entry.value();
                if (squares[0] > PUSHING * PUSHING) levers[owner] = std::max(levers[owner], std::sqrt(squares[1] / squares[0]));
            }
        }
        for (size_t owner = 0; owner < variables.size(); owner++) {
            if (variables[owner]->GetDOF() != 6) continue;
            // Joints at the centre of mass have no lever but their error, so the radius of gyration stands in.
            const int first = variables[owner]->GetOffset();
            const double mass = mass_.coeff(first, first), inertia = mass_.coeff(first + 3, first + 3);
            const double radius = mass > 0 && inertia > 0 ? std::sqrt(inertia / mass) : 1;
            if (levers[owner] <= redundancy_tolerance_ * radius) levers[owner] = radius;
        }
        levers_.resize(dofs_);
        for (size_t dof = 0; dof < dofs_; dof++) levers_[dof] = variables[owners[dof]]->GetDOF() == 6 ? levers[owners[dof]] : 0;
        lengths_.resize(columns.cols());
        for (int row = 0; row < columns.cols(); row++) {
            for (detail::Columns::InnerIterator entry(columns, row); entry; ++entry) {
                if (turns(entry.index())) entry.valueRef() /= levers[owners[entry.index()]];
            }
            lengths_[row] = columns.col(row).norm();
            columns.col(row) /= lengths_[row];
        }
    }

    // Joints that contradict each other have met halfway. Chrono can go on with that, but it is no solution.
    void ReportContradiction(chrono::ChSystemDescriptor& descriptor) {
        if (redundancy_.Implied().empty()) return;
        // How fast each body's or shaft's turning moves its joints.
        Eigen::VectorXd turning = Eigen::VectorXd::Zero(dofs_);
        for (chrono::ChVariables* variable : descriptor.GetVariables()) {
            const int count = variable->IsActive() ? variable->GetDOF() : 0, first = variable->GetOffset();
            if (count == 1) turning[first] = std::abs(result_.velocities[first]);
            if (count == 6) turning.segment(first, 6).setConstant(levers_[first] * Eigen::Vector3d(result_.velocities + first + 3).norm());
        }
        chrono::ChSystem* system = detail::SystemOf(descriptor);
        chrono::ChVectorDynamic<> all_speeds, all_errors;
        if (system) {
            system->LoadConstraint_Ct(all_speeds.setZero(system->GetNumConstraints()), 1);
            system->LoadConstraint_C(all_errors.setZero(system->GetNumConstraints()), 1);
        }
        const int count = joints_.size();
        Eigen::VectorXd speeds(count), errors(count), turnings(count), levers(count);
        for (int at = 0; at < count; at++) {
            const chrono::ChConstraint& row = *joints_[at]->row;
            speeds[at] = (system ? all_speeds[row.GetOffset()] : row.GetRightHandSide()) / lengths_[at];
            errors[at] = (system ? all_errors[row.GetOffset()] : 0) / lengths_[at];
            turnings[at] = levers[at] = 0;
            for (detail::Columns::InnerIterator entry(columns_, at); entry; ++entry) {
                turnings[at] = std::max(turnings[at], turning[entry.index()]);
                levers[at] = std::max(levers[at], levers_[entry.index()]);
            }
            // Shafts and nodes have no lever, and count in their own units.
            if (levers[at] == 0) levers[at] = 1;
        }
        const double in_speed = detail::Misfit(redundancy_.Stresses(), speeds, turnings);
        const double misfit = std::max(in_speed, detail::Misfit(redundancy_.Stresses(), errors, levers));
        if (misfit <= CONTRADICTING * redundancy_tolerance_) return;
        notes_ = std::string("redundant joints or motors contradict each other in their ") +
                 (misfit == in_speed ? "speeds" : "positions") + ", so the bodies move halfway between what they ask";
        if (*result_.notes) notes_ = notes_ + "\n" + result_.notes;
        result_.status = CCP_INFEASIBLE;
        result_.residual = std::max(result_.residual, misfit);
        result_.notes = notes_.c_str();
    }

    // Redundant joints share their load, as the smallest reactions that carry it.
    void ShareReactions() {
        if (redundancy_.Implied().empty()) return;
        Eigen::VectorXd impulses(joints_.size());
        for (size_t at = 0; at < joints_.size(); at++) impulses[at] = joints_[at]->row->GetLagrangeMultiplier() * lengths_[at];
        redundancy_.Project(impulses);
        for (size_t at = 0; at < joints_.size(); at++) joints_[at]->row->SetLagrangeMultiplier(impulses[at] / lengths_[at]);
    }

    void AddSingle(chrono::ChConstraint* row, int32_t kind) {
        ccp_constraint law = {};
        law.kind = kind;
        if (auto* box = dynamic_cast<chrono::ChConstraintTwoGenericBoxed*>(row)) {
            law.kind = CCP_INTERVAL;
            law.lower = box->GetBoxedMin();
            law.upper = box->GetBoxedMax();
        }
        singles_.push_back({row, law, row->GetRightHandSide(), row->GetLagrangeMultiplier(), false});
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
    // The limits that the session has.
    int set_iterations_ = INT_MAX;
    double set_tolerance_ = 1e-8;
    size_t dofs_ = 0;
    std::vector<chrono::ChConstraint*> rows_;
    std::vector<ccp_constraint> laws_;
    std::vector<Single> singles_;
    // The rigid joints' rows, their columns, and the lengths that those were divided by.
    std::vector<Single*> joints_;
    detail::Columns columns_;
    std::vector<double> lengths_;
    // For each velocity, its body's longest lever; 0 for shafts and nodes.
    std::vector<double> levers_;
    std::string notes_;
    detail::Redundancy redundancy_;
    double redundancy_tolerance_ = 1e-3, disagreement_ = 0;
    chrono::ChSparseMatrix mass_;
    int mass_width_ = 3;
    detail::Jacobian jacobian_;
    chrono::ChVectorDynamic<> k_;
    std::vector<double> b_, compliance_, start_;
};

}  // namespace ccp
