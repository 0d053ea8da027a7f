// Ordinary mechanisms in Chrono with ccp::ChronoSolver, against closed forms and Chrono's own solvers.
#include <ccp_chrono.h>
#include <chrono/fea/ChBuilderBeam.h>
#include <chrono/fea/ChLinkNodeFrame.h>
#include <chrono/fea/ChMesh.h>
#include <chrono/physics/ChBodyEasy.h>
#include <chrono/physics/ChLinkLock.h>
#include <chrono/physics/ChLinkMate.h>
#include <chrono/physics/ChLinkMotorLinearSpeed.h>
#include <chrono/physics/ChLinkMotorRotationAngle.h>
#include <chrono/physics/ChLinkMotorRotationSpeed.h>
#include <chrono/physics/ChShaftsClutch.h>
#include <chrono/physics/ChShaftsGear.h>
#include <chrono/physics/ChShaftsMotorSpeed.h>
#include <chrono/physics/ChShaftsPlanetary.h>
#include <chrono/physics/ChSystemNSC.h>

#include <cfenv>
#include <cstdio>
#include <utility>

using namespace chrono;
using Body = std::shared_ptr<ChBody>;

template <typename Item, typename... Arguments>
static std::shared_ptr<Item> make(Arguments&&... arguments) {
    return chrono_types::make_shared<Item>(std::forward<Arguments>(arguments)...);
}

constexpr double GRAVITY = 9.81;

static int failures = 0;

static void report(const std::string& what, double value, bool holds) {
    std::printf("%-88s %10.3g %s\n", what.c_str(), value, holds ? "" : "FAILED");
    failures += !holds;
}

static void below(const std::string& what, double value, double bound) {
    report(what, value, std::abs(value) < bound);
}

struct World {
    ChSystemNSC system;
    std::shared_ptr<ccp::ChronoSolver> solver = make<ccp::ChronoSolver>("auto", "coulomb");
    std::shared_ptr<ChContactMaterialNSC> material = make<ChContactMaterialNSC>();
    Body ground = add(make<ChBody>());

    World() {
        system.SetGravitationalAcceleration({0, 0, -GRAVITY});
        system.SetCollisionSystemType(ChCollisionSystem::Type::BULLET);
        system.SetSolver(solver);
        ground->SetFixed(true);
        material->SetFriction(0.5f);
    }

    template <typename Item>
    std::shared_ptr<Item> add(const std::shared_ptr<Item>& item) {
        system.Add(item);
        return item;
    }

    Body box(const ChVector3d& size, const ChVector3d& centre, bool collides = false, double density = 1000) {
        Body body = make<ChBodyEasyBox>(size.x(), size.y(), size.z(), density, false, collides, material);
        body->SetPos(centre);
        return add(body);
    }

    template <typename Link = ChLinkLockRevolute>
    std::shared_ptr<Link> join(const Body& first, const Body& second, const ChVector3d& at, const ChQuaterniond& axes = QUNIT) {
        auto link = make<Link>();
        link->Initialize(first, second, ChFramed(at, axes));
        return add(link);
    }

    void run(int steps, double step) {
        for (int done = 0; done < steps; done++) system.DoStepDynamics(step);
    }

    void converged(const std::string& what) { below(what + ": solves that fell short", solver->GetShortfalls(), 1); }
};

// The row is t₁ω₁ + t₂ω₂ + t₃ω₃ = 0, and the last two shafts are one.
static void planetary() {
    World world;
    auto first = world.add(make<ChShaft>()), second = world.add(make<ChShaft>());
    auto gears = make<ChShaftsPlanetary>();
    gears->Initialize(first, second, second);
    gears->SetTransmissionRatios(-2, 1, 1);
    world.add(gears);
    first->SetAppliedLoad(1);
    world.run(100, 0.01);
    below("a planetary gear that names a shaft twice: error in the speeds",
          std::abs(first->GetPosDt() - 0.5) + std::abs(second->GetPosDt() - 0.5), 1e-7);
}

struct Swing {
    double speed, reaction, imbalance;
};

// A door of this width leans, and swings on two hinges whose axes are so far apart.
template <typename Link>
static Swing door(double width, double apart, double step) {
    World world;
    world.system.SetGravitationalAcceleration({0, 2, -GRAVITY});
    const Body leaf = world.box({width, 0.05 * width, 2 * width}, {0.5 * width, 0, 0});
    const auto upper = world.join<Link>(leaf, world.ground, {apart, 0, 0.8 * width});
    const auto lower = world.join<Link>(leaf, world.ground, {0, 0, -0.8 * width});
    double most = 0;
    for (int done = 0; done < 1.2 * std::sqrt(width) / step; done++) {
        world.run(1, step);
        most = std::max({most, upper->GetReaction2().force.Length(), lower->GetReaction2().force.Length()});
    }
    if (world.solver->GetShortfalls() > 0) world.converged("a door");
    const double weight = leaf->GetMass() * GRAVITY;
    return {leaf->GetAngVelParent().z(), most / weight, (upper->GetReaction2().force.z() - lower->GetReaction2().force.z()) / weight};
}

template <typename Link>
static void doors(const std::string& hinges) {
    for (const auto& [width, step] : {std::pair{1.0, 1e-2}, {1.0, 1e-3}, {0.02, 1e-3}}) {
        const Swing exact = door<Link>(width, 0, step);
        double error = 0, reaction = 0, imbalance = 0;
        for (const double apart : {1e-9, 1e-7, 1e-6, 1e-5, 1e-4}) {
            const Swing swing = door<Link>(width, apart * width, step);
            error = std::max(error, std::abs(swing.speed / exact.speed - 1));
            reaction = std::max(reaction, swing.reaction / exact.reaction);
            imbalance = std::max(imbalance, std::abs(swing.imbalance));
        }
        const std::string name = "a door of " + std::to_string(width).substr(0, 4) + " m on two " + hinges + " apart: ";
        report(name + "error in its speed", error, error < 2e-3 && std::abs(exact.speed) > 0.5);
        below(name + "its reactions over the exact door's", reaction, 1.1);
        below(name + "how unevenly they carry it", imbalance, 1e-2);
    }
}

// The angle of a four-bar linkage's crank, which falls or is driven. One axis is tilted by so much.
static double four_bar(double tilt, bool is_driven) {
    World world;
    world.system.SetGravitationalAcceleration({0, -GRAVITY, 0});
    const ChVector3d corners[4] = {{0, 0, 0}, {0.3, 0.4, 0}, {1.7, 1.2, 0}, {2, 0, 0}};
    Body links[4] = {world.ground};
    for (int link = 1; link < 4; link++) links[link] = world.box({0.5, 0.1, 0.1}, (corners[link - 1] + corners[link]) / 2);
    for (int at = is_driven; at < 4; at++) world.join(links[at], links[(at + 1) % 4], corners[at], QuatFromAngleX(at == 2 ? tilt : 0));
    if (is_driven) {
        world.join<ChLinkMotorRotationSpeed>(links[1], links[0], corners[0])->SetSpeedFunction(make<ChFunctionConst>(7));
    }
    double turned = 0, most = 0;
    for (int done = 0; done < 500; done++) {
        world.run(1, 0.002);
        turned += 0.002 * links[is_driven ? 3 : 1]->GetAngVelParent().z();
        for (const auto& link : world.system.GetLinks()) most = std::max(most, link->GetReaction2().force.Length());
    }
    if (world.solver->GetShortfalls() > 0 || most > 1e4) report("a four-bar linkage: its largest reaction", most, false);
    return turned;
}

static void four_bars() {
    for (const bool is_driven : {false, true}) {
        const double exact = four_bar(0, is_driven);
        double error = 0;
        for (const double tilt : {1e-8, 1e-6, 1e-4}) error = std::max(error, std::abs(four_bar(tilt, is_driven) - exact));
        report("a four-bar linkage with a tilted axis: error in its angle", error, error < 1e-4 && std::abs(exact) > 0.05);
    }
}

// Every solve of the run must have this status, and the bodies must stay in place.
static void ends_as(int status, World& world, const std::string& what, double step) {
    int others = 0;
    double force = 0;
    for (int done = 0; done < 200; done++) {
        world.run(1, step);
        others += world.solver->GetResult().status != status;
        for (const auto& link : world.system.GetLinks()) force = std::max(force, link->GetReaction2().force.Length());
    }
    const bool is_counted = world.solver->GetShortfalls() == (status == CCP_CONVERGED ? 0 : 200);
    const bool is_told = status == CCP_CONVERGED || std::string(world.solver->GetResult().notes).find("contradict") != std::string::npos;
    report(what + (status == CCP_CONVERGED ? ": steps that fail" : ": steps that pass"), others,
           others == 0 && is_counted && is_told && force < 1e7 && world.solver->GetRedundantRows() > 0);
}

// Two motors on one axis, whose frames are typed to five digits, beside a box on the floor.
template <typename Motor>
static void two_motors(const std::string& kind, const std::shared_ptr<ChFunction>& first, const std::shared_ptr<ChFunction>& second,
                       const std::shared_ptr<ChFunction>& same) {
    for (const double step : {1e-2, 1e-4}) {
        for (const auto& other : {second, same}) {
            World world;
            world.box({4, 4, 1}, {9, 0, -0.5}, true)->SetFixed(true);
            world.box({1, 1, 1}, {9, 0, 0.5}, true);
            const Body rotor = world.box({1, 0.2, 1}, {0.1, 0, 0});
            world.join<Motor>(rotor, world.ground, {0, 0, 0.5})->SetMotorFunction(first);
            world.join<Motor>(rotor, world.ground, {1e-5, 0, -0.5}, QuatFromAngleX(1e-5))->SetMotorFunction(other);
            ends_as(other == same ? CCP_CONVERGED : CCP_INFEASIBLE, world, "two " + kind + (other == same ? " that agree" : " that do not"), step);
        }
    }
}

static void contradictions() {
    const auto constant = [](double value) { return make<ChFunctionConst>(value); };
    two_motors<ChLinkMotorRotationSpeed>("speed motors", constant(1), constant(2), constant(1));
    two_motors<ChLinkMotorRotationSpeed>("slow motors", constant(0.01), constant(0.0102), constant(0.01));
    two_motors<ChLinkMotorRotationSpeed>("fast motors", constant(30), constant(0), constant(30));
    two_motors<ChLinkMotorLinearSpeed>("linear motors", constant(1), constant(1.1), constant(1));
    two_motors<ChLinkMotorRotationAngle>("angle motors", constant(0), constant(0.3), constant(0));

    for (const double speed : {1.0, 2.0}) {
        World world;
        auto frame = world.add(make<ChShaft>()), shaft = world.add(make<ChShaft>());
        frame->SetFixed(true);
        world.system.RemoveBody(world.ground);
        for (const double own : {1.0, speed}) {
            auto motor = make<ChShaftsMotorSpeed>();
            motor->Initialize(shaft, frame);
            world.add(motor)->SetSpeedFunction(constant(own));
        }
        ends_as(speed == 1 ? CCP_CONVERGED : CCP_INFEASIBLE, world, "two motors on a shaft", 0.01);
        below("the same: its speed less their mean", shaft->GetPosDt() - (1 + speed) / 2, 1e-6);
    }

    // The two ball joints of a rod are further apart on the ground than on the rod.
    for (const double misfit : {1e-5, 0.02}) {
        World world;
        const Body rod = world.box({0.1, 0.1, 1}, {});
        world.join<ChLinkLockSpherical>(rod, world.ground, {0, 0, 0.5});
        auto lower = make<ChLinkLockSpherical>();
        lower->Initialize(rod, world.ground, false, ChFramed(ChVector3d(0, 0, -0.5)), ChFramed(ChVector3d(0, 0, -0.5 - misfit)));
        world.add(lower);
        ends_as(misfit < 1e-3 ? CCP_CONVERGED : CCP_INFEASIBLE, world, "a rod that is too short", 1e-3);
    }
}

// A chain whose links each hang on two hinges, so far apart, has 5 redundant rows for each link.
static void long_chain() {
    const int links = 220;
    double speeds[2];
    for (const bool is_rounded : {false, true}) {
        World world;
        world.system.SetGravitationalAcceleration({0, -GRAVITY, 0});
        Body last = world.ground;
        for (int link = 0; link < links; link++) {
            const Body next = world.box({1, 0.1, 1}, {link + 0.5, 0, 0});
            world.join(last, next, {1.0 * link, 0, 0.4});
            world.join(std::exchange(last, next), next, {link + is_rounded * 1e-5, 0, -0.4});
        }
        world.run(3, 0.01);
        world.converged("a long chain on double hinges");
        speeds[is_rounded] = world.system.GetBodies()[1]->GetAngVelParent().z();
        below("the same: its redundant rows less 5 for each link", double(world.solver->GetRedundantRows()) - 5 * links, 1);
    }
    report("the same: error in the first link's speed", speeds[1] / speeds[0] - 1, std::abs(speeds[1] / speeds[0] - 1) < 1e-3 && speeds[0] < -0.1);
}

// Parallel cranks, with a rod between the tips of each two, swing as one pendulum. Each loop has 3 redundant rows.
static void many_loops() {
    const int cranks = 70;
    World world;
    world.system.SetGravitationalAcceleration({GRAVITY, 0, 0});
    Body last;
    for (int at = 0; at < cranks; at++) {
        const Body crank = world.box({0.1, 1, 0.1}, {1.0 * at, 0.5, 0});
        world.join(crank, world.ground, {1.0 * at, 0, 0}, QuatFromAngleX(1e-5 * (at % 3)));
        if (last) {
            const Body rod = world.box({1, 0.1, 0.1}, {at - 0.5, 1, 0});
            world.join(rod, last, {at - 1.0, 1, 0}), world.join(rod, crank, {1.0 * at, 1, 0});
        }
        last = crank;
    }
    world.run(5, 1e-3);
    world.converged("a row of parallel cranks");
    below("the same: its redundant rows less 3 for each loop", double(world.solver->GetRedundantRows()) - 3 * (cranks - 1), 1);
    const double torque = GRAVITY * (0.5 * cranks + cranks - 1), inertia = cranks * (0.25 + 1.01 / 12) + cranks - 1;
    below("the same: relative error in its speed", last->GetAngVelParent().z() / (5e-3 * torque / inertia) + 1, 1e-4);
}

// Rows that only look alike, through masses, a long chain or a steep gear, must all hold.
static void sound_joints() {
    World world;
    Body last = world.ground;
    for (int link = 0; link < 200; link++) {
        const Body next = world.box({0.1, 0.1, 0.1}, {0.1 * link + 0.05, 0, 0}, false, link == 199 ? 1e5 : 1);
        world.join<ChLinkLockLock>(std::exchange(last, next), next, {0.1 * link, 0, 0});
    }
    auto frame = world.add(make<ChShaft>()), slow = world.add(make<ChShaft>()), fast = world.add(make<ChShaft>());
    frame->SetFixed(true);
    auto motor = make<ChShaftsMotorSpeed>();
    motor->Initialize(slow, frame);
    motor->SetSpeedFunction(make<ChFunctionConst>(1e-4));
    auto gear = make<ChShaftsGear>();
    gear->Initialize(fast, slow);
    gear->SetTransmissionRatio(1e-4);
    world.add(motor), world.add(gear);
    world.run(5, 0.01);
    below("a heavy box on a long welded chain, and a steep gear: redundant rows", world.solver->GetRedundantRows(), 1);
    below("the same: how far the box sinks, and the error in the gear's speed",
          std::abs(last->GetPos().z()) + std::abs(fast->GetPosDt() - 1), 1e-3);
}

static void stopped_shaft() {
    World world;
    auto frame = world.add(make<ChShaft>()), shaft = world.add(make<ChShaft>());
    auto brake = make<ChShaftsClutch>();
    frame->SetFixed(true);
    shaft->SetInertia(0.3);
    shaft->SetPosDt(1);
    brake->Initialize(shaft, frame);
    brake->SetTorqueLimit(2);
    world.add(brake);
    world.run(300, 0.01);
    world.converged("a shaft that a brake has stopped");
}

static void squeezed(const char* model, int iterations) {
    World world;
    world.solver->Set("model", model);
    if (iterations > 0) world.system.GetSolver()->AsIterative()->SetMaxIterations(iterations);
    for (const double side : {-1, 1}) world.box({0.5, 1, 1}, {side * 0.499, 0, 5}, true)->SetFixed(true);
    const Body held = world.box({0.5, 0.5, 0.5}, {0, 0, 5}, true);
    world.box({4, 4, 1}, {0, 0, -0.5}, true)->SetFixed(true);
    world.box({1, 1, 1}, {0, 0, 0.5}, true, 1);
    const Body heavy = world.box({1, 1, 1}, {0, 0, 1.5}, true);
    double most = 0;
    for (int done = 0; done < 100; done++) {
        world.run(1, 0.01);
        most = std::max(most, world.system.GetBodies()[1]->GetContactForce().Length());
    }
    const std::string name = std::string("a squeezed box, ") + model + (iterations > 0 ? ", with a limit: " : ": ");
    report(name + "the force on a wall (N)", most, most > 1e3 && most < 1e7);
    below(name + "how far it moves", (held->GetPos() - ChVector3d(0, 0, 5)).Length(), 2e-3);
    if (iterations == 0) below(name + "how far a heavy stack beside it sinks", heavy->GetPos().z() - 1.5, 1e-3);
}

static void idle_rows() {
    World world;
    world.system.SetSleepingAllowed(true);
    world.box({4, 4, 1}, {0, 0, -0.5}, true)->SetFixed(true);
    const Body sleeper = world.box({1, 1, 1}, {0, 0, 0.499}, true), post = world.box({1, 1, 1}, {9, 0, 0});
    world.box({1, 1, 1}, {0, 0, 1.498}, true)->SetSleeping(true);
    sleeper->SetSleeping(true);
    post->SetFixed(true);
    world.join<ChLinkMotorRotationSpeed>(post, world.ground, {9, 0, 0})->SetSpeedFunction(make<ChFunctionConst>(1));
    const Body falling = world.box({1, 1, 1}, {-9, 0, 0});
    falling->SetSleepingAllowed(false);
    world.run(100, 0.01);
    world.converged("sleeping bodies, and a motor between fixed ones");
    report("the same: error in a falling box's speed", falling->GetPosDt().z() + GRAVITY,
           std::abs(falling->GetPosDt().z() + GRAVITY) < 1e-9 && sleeper->IsSleeping());

    World still;
    still.join(still.ground, still.box({1, 1, 1}, {}), {});
    still.system.GetBodies()[1]->SetFixed(true);
    still.run(2, 0.01);
    still.converged("nothing that can move");
}

// The iterations of the first step of a stack.
static int iterations(int most, double tolerance) {
    World world;
    world.system.SetSolver(make<ccp::ChronoSolver>("pgs"));
    ChIterativeSolver* solver = world.system.GetSolver()->AsIterative();
    if (most > 0) solver->SetMaxIterations(most);
    if (tolerance > 0) solver->SetTolerance(tolerance);
    for (int level = 0; level < 5; level++) world.box({1, 1, 1}, {0, 0, 1.0 * level}, true)->SetFixed(level == 0);
    world.run(1, 0.01);
    return solver->GetIterations();
}

static void limits() {
    const int free = iterations(0, 0), limited = iterations(50, 0), loose = iterations(0, 1e-2);
    report("SetMaxIterations(50): the iterations", limited, limited == 50 && free > 50);
    report("SetTolerance(1e-2): the iterations", loose, loose < free / 2);
}

static void traps() {
    World world;
    world.box({4, 4, 1}, {0, 0, -0.5}, true)->SetFixed(true);
    const Body slider = world.box({1, 1, 1}, {0, 0, 0.5}, true), leaf = world.box({1, 0.1, 2}, {9.5, 0, 0});
    world.join(leaf, world.ground, {9, 0, 0.8}), world.join(leaf, world.ground, {9 + 1e-5, 0, -0.8});
    slider->SetPosDt({1, 0, 0});
    feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
    world.run(50, 0.01);
    fedisableexcept(FE_ALL_EXCEPT);
    below("a host that traps floating-point exceptions: a sliding box's last speed", slider->GetPosDt().Length(), 1e-4);
}

static void massless_node() {
    World world;
    auto mesh = make<fea::ChMesh>();
    auto node = make<fea::ChNodeFEAxyz>(ChVector3d(0.5, 0, 0));
    node->SetMass(0);
    mesh->AddNode(node);
    world.add(mesh);
    const Body body = world.box({1, 1, 1}, {});
    auto tie = make<fea::ChLinkNodeFrame>();
    tie->Initialize(node, body);
    world.add(tie);
    world.run(100, 0.01);
    world.converged("a node without mass, tied to a body");
    below("the same: error in their speeds", std::abs(body->GetPosDt().z() + GRAVITY) + std::abs(node->GetPosDt().z() + GRAVITY), 1e-6);
}

static void static_beam() {
    World world;
    world.system.SetGravitationalAcceleration({});
    const double modulus = 2e11, side = 0.02, length = 2, load = 10;
    auto mesh = make<fea::ChMesh>();
    auto section = make<fea::ChBeamSectionEulerAdvanced>();
    section->SetAsRectangularSection(side, side);
    section->SetYoungModulus(modulus);
    section->SetShearModulusFromPoisson(0.3);
    fea::ChBuilderBeamEuler builder;
    builder.BuildBeam(mesh, section, 10, ChVector3d(0, 0, 0), ChVector3d(length, 0, 0), ChVector3d(0, 1, 0));
    world.add(mesh);
    const auto root = builder.GetLastBeamNodes().front(), tip = builder.GetLastBeamNodes().back();
    auto mate = make<ChLinkMateFix>();
    mate->Initialize(root, world.ground);
    world.add(mate);
    tip->SetForce({0, 0, -load});
    world.system.DoStaticLinear();
    world.converged("DoStaticLinear on a beam that a mate holds");
    const double sag = load * std::pow(length, 3) / (3 * modulus * std::pow(side, 4) / 12);
    below("the same: relative error in the tip's sag", tip->GetPos().z() / sag + 1, 1e-5);
}

int main() {
    planetary();
    doors<ChLinkLockRevolute>("hinges");
    doors<ChLinkMateRevolute>("mates");
    four_bars();
    contradictions();
    long_chain();
    many_loops();
    sound_joints();
    stopped_shaft();
    squeezed("relaxed", 0);
    squeezed("coulomb", 0);
    squeezed("relaxed", 50);
    squeezed("coulomb", 50);
    idle_rows();
    limits();
    traps();
    massless_node();
    static_beam();
    return failures != 0;
}
