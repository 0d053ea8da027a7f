// Tells redundant joints that contradict each other from those whose coordinates are only slightly off.
// It serves ccp_chrono.h, and is no part of the interface.
//
// A row's offset is its prescribed speed plus its position error over the step. In that sum a small error looks like
// a motor, so the two parts are read from the system.
#pragma once

#include <chrono/physics/ChShaft.h>
#include <chrono/physics/ChSystem.h>

#include <ccp_redundancy.h>

#include <cstdint>

namespace ccp::detail {

// The system of the descriptor's bodies and shafts, if it has any and its rows are the descriptor's.
inline chrono::ChSystem* SystemOf(chrono::ChSystemDescriptor& descriptor) {
    for (chrono::ChVariables* variable : descriptor.GetVariables()) {
        chrono::ChPhysicsItem* item = nullptr;
        if (auto* shaft = dynamic_cast<chrono::ChVariablesShaft*>(variable)) item = shaft->GetShaft();
        if (auto* body = dynamic_cast<chrono::ChVariablesBodyOwnMass*>(variable)) {
            // A ChBody leaves its address there, and holds the variable. A node leaves none, and a user may leave anything.
            const auto place = reinterpret_cast<std::uintptr_t>(body) - reinterpret_cast<std::uintptr_t>(body->GetUserData());
            if (place > 0 && place < sizeof(chrono::ChBody)) item = static_cast<chrono::ChBody*>(body->GetUserData());
        }
        chrono::ChSystem* system = item ? item->GetSystem() : nullptr;
        if (system && system->GetSystemDescriptor().get() == &descriptor)
            return system->GetNumConstraints() == descriptor.CountActiveConstraints() ? system : nullptr;
    }
    return nullptr;
}

// The largest misfit of the rows' values along a self-stress, as a share of the sizes that take part: the values
// themselves, and each row's scale. Errors in the coordinates make it about as large as their own share.
inline double Misfit(const Columns& stresses, const Eigen::VectorXd& values, const Eigen::VectorXd& scales) {
    // A misfit of under a nanometre, or a nanometre a second, is rounding.
    constexpr double ROUNDING = 1e-9;
    double worst = 0;
    for (int stress = 0; stress < stresses.cols(); stress++) {
        double misfit = 0, impulse = 0, value = 0, scale = 0;
        for (Columns::InnerIterator entry(stresses, stress); entry; ++entry) {
            misfit += entry.value() * values[entry.index()];
            impulse = std::max(impulse, std::abs(entry.value()));
            value = std::max(value, std::abs(values[entry.index()]));
            scale = std::max(scale, std::abs(entry.value()) * scales[entry.index()]);
        }
        if (std::abs(misfit) > ROUNDING) worst = std::max(worst, std::abs(misfit) / std::max(scale, impulse * value));
    }
    return worst;
}

}  // namespace ccp::detail
