// Solves a sequence of steps against closed forms, and makes every kind of mistake. usage: steps FILE_TO_SAVE
#define _GNU_SOURCE  // for feenableexcept
#include <ccp.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition)                                                               \
    if (!(condition)) {                                                                  \
        fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, ccp_last_error());   \
        exit(1);                                                                         \
    }
#define REFUSED(call, code, cause) REQUIRE((call) == (code) && strstr(ccp_last_error(), cause))

static const double STEP = 0.01, GRAVITY = 10, MU = 0.5;
static const ccp_constraint CONE = {.kind = CCP_CONTACT, .groups = {2}, .mu = {0.5, 0.5}};

// Two unit masses, with (height, x, y) each. The first slides to a stop. The second falls, and lands in step 20.
static void slide_and_land(ccp_session *session) {
    const double masses[6] = {1, 1, 1, 1, 1, 1}, ones[6] = {1, 1, 1, 1, 1, 1};
    const ccp_constraint cones[2] = {CONE, CONE};
    double v[6] = {0, 2, 0, 0, 0, 0}, height = 0.2, distance = 0;
    for (int step = 1; step <= 60; step++) {
        // The new contact comes first, so that only the ids can keep the warm start in place.
        const int is_near = height < 0.05;
        const int32_t starts[7] = {0, 1, 2, 3, 4, 5, 6}, dofs[6] = {3, 4, 5, 0, 1, 2};
        const uint64_t ids[2] = {22, 11};
        const double b[6] = {is_near ? height / STEP : 0};
        double k[6];
        memcpy(k, v, sizeof k);
        k[0] -= GRAVITY * STEP;
        k[3] -= GRAVITY * STEP;
        const ccp_problem problem = {
            .dofs = 6, .rows = is_near ? 6 : 3, .k = k, .b = b,
            .M = {.layout = CCP_DIAGONAL, .values = masses},
            .D = {.layout = CCP_SPARSE_COLUMNS, .values = ones, .starts = starts, .indices = dofs + (is_near ? 0 : 3)},
            .constraint_count = is_near ? 2 : 1, .constraints = cones, .ids = ids + !is_near};
        ccp_result result;
        REQUIRE(ccp_session_solve(session, &problem, &result) == CCP_OK);
        REQUIRE(result.status == CCP_CONVERGED && result.residual <= 1e-10 && !*result.notes);
        memcpy(v, result.velocities, sizeof v);
        height += STEP * v[3];
        distance += STEP * v[1];
        REQUIRE(fabs(v[1] - fmax(2 - MU * GRAVITY * STEP * step, 0)) < 1e-8 && fabs(v[0]) < 1e-9);
        REQUIRE(step == 1 || step > 19 || result.iterations == 0);
    }
    REQUIRE(fabs(height) < 1e-9 && fabs(distance - 0.39) < 1e-8);
}

static void make_mistakes(ccp_session *session) {
    const double ones[3] = {1, 1, 1}, b[3] = {-1, 2, 0}, zeros[3] = {0};
    const ccp_problem good = {
        .rows = 3, .N = {.layout = CCP_DIAGONAL, .values = ones}, .b = b, .constraint_count = 1, .constraints = &CONE};
    const int32_t starts[4] = {0, 1, 2, 3}, outside[3] = {0, 1, 3};
    const ccp_constraint ungrouped = {.mu = {0.5, 0.5}}, oversized = {.groups = {4, 4}};
    ccp_session *other;
    ccp_result result;
    ccp_problem bad;

    REFUSED(ccp_session_new(CCP_ABI_VERSION + 1, "auto", &other), CCP_ERROR_UNSUPPORTED, "version");
    REFUSED(ccp_session_new(CCP_ABI_VERSION, "atuo", &other), CCP_ERROR_INVALID, "did you mean auto");
    REFUSED(ccp_session_new(CCP_ABI_VERSION, NULL, &other), CCP_ERROR_INVALID, "solver: is a null pointer");
    REFUSED(ccp_session_set(session, "tolerance", "1"), CCP_ERROR_INVALID, "expected one of");
    REFUSED(ccp_session_set(session, "tol", "-1"), CCP_ERROR_INVALID, "not negative");
    REFUSED(ccp_session_set(session, "tol", "nan"), CCP_ERROR_INVALID, "tol:");
    REFUSED(ccp_session_solve(NULL, &good, &result), CCP_ERROR_INVALID, "session: is a null pointer");
    REFUSED(ccp_session_solve(session, NULL, &result), CCP_ERROR_INVALID, "problem: is a null pointer");
    REFUSED(ccp_session_solve(session, &good, NULL), CCP_ERROR_INVALID, "result: is a null pointer");
#define WITH(change, cause) \
    bad = good, change;     \
    REFUSED(ccp_session_solve(session, &bad, &result), CCP_ERROR_INVALID, cause) REQUIRE(result.status == 0)
    WITH(bad.b = NULL, "b: is a null pointer");
    WITH(bad.rows = 4, "the constraints take 3");
    WITH(bad.constraint_count = (size_t)-1, "constraints: would have");
    WITH(bad.constraints = &ungrouped, "more coefficients");
    WITH(bad.constraints = &oversized, "0 to 5 rows");
    WITH(bad.N.layout = 9, "unknown layout 9");
    WITH(bad.N.layout = CCP_ABSENT, "M: is absent");
    WITH(bad.k = b, "takes the place");
    WITH(bad.N = ((ccp_matrix){CCP_SPARSE_ROWS, ones, starts, outside}), "row 2 has the index 3");
    REFUSED(ccp_session_save(session, "unused.json"), CCP_ERROR_INVALID, "refused");

    REQUIRE(ccp_session_solve(session, &good, &result) == CCP_OK && !result.velocities);
    REQUIRE(fabs(result.impulses[0] - 1) < 1e-9 && fabs(result.impulses[1] + 0.5) < 1e-9);
    bad = good, bad.N.values = zeros;
    REQUIRE(ccp_session_reset(session) == CCP_OK && ccp_session_solve(session, &bad, &result) == CCP_OK);
    REQUIRE(result.status == CCP_INFEASIBLE && *result.notes);
}

// The impulses are (1, 0.1, 0) with the symmetric matrix, and (0.75, 0.6, 0) with its upper triangle.
static void mirror_triangles(ccp_session *session) {
    const double half[9] = {2, 1, 0, 0, 2, 0, 0, 0, 2}, r[3] = {-2.1, -1.2, 0}, ones[3] = {1, 1, 1}, zeros[3] = {0};
    const ccp_constraint joints[3] = {{.kind = CCP_BILATERAL}, {.kind = CCP_BILATERAL}, {.kind = CCP_BILATERAL}};
    ccp_problem local = {.rows = 3, .N = {CCP_DENSE_ROWS, half, NULL, NULL}, .b = r, .constraint_count = 3, .constraints = joints};
    ccp_problem global = local;
    ccp_result result;

    REFUSED(ccp_session_solve(session, &local, &result), CCP_ERROR_INVALID, "one triangle");
    local.N.layout = CCP_DENSE_ROWS | CCP_MIRROR;
    REQUIRE(ccp_session_solve(session, &local, &result) == CCP_OK && fabs(result.impulses[1] - 0.1) < 1e-8);
    local.N.layout = CCP_DENSE_ROWS | CCP_NO_MIRROR;
    REQUIRE(ccp_session_solve(session, &local, &result) == CCP_OK && fabs(result.impulses[1] - 0.6) < 1e-8);

    // With D = I and k = 0, the impulses are -M b.
    global.M = global.N, global.N.layout = CCP_ABSENT, global.dofs = 3, global.k = zeros;
    global.D = (ccp_matrix){CCP_DIAGONAL, ones, NULL, NULL};
    REQUIRE(ccp_session_solve(session, &global, &result) == CCP_OK && fabs(result.impulses[1] - 4.5) < 1e-8);
    global.M.layout |= CCP_NO_MIRROR;
    REQUIRE(ccp_session_solve(session, &global, &result) == CCP_OK && fabs(result.impulses[1] - 2.4) < 1e-8);
}

// A unit mass is squeezed between two walls, in rows 0 and 1, while another rests on the floor, in row 2.
static void squeeze(const char *solver, const char *max_iter) {
    const double masses[2] = {1, 1}, jacobian[6] = {1, 0, -1, 0, 0, 1}, k[2] = {0, -0.1};
    const ccp_constraint limits[3] = {{.kind = CCP_UNILATERAL}, {.kind = CCP_UNILATERAL}, {.kind = CCP_UNILATERAL}};
    double b[3] = {-0.1, -0.1, 0};
    const ccp_problem problem = {
        .dofs = 2, .rows = 3, .k = k, .b = b, .constraint_count = 3, .constraints = limits,
        .M = {.layout = CCP_DIAGONAL, .values = masses}, .D = {.layout = CCP_DENSE_COLUMNS, .values = jacobian}};
    ccp_session *session;
    ccp_result result;
    REQUIRE(ccp_session_new(CCP_ABI_VERSION, solver, &session) == CCP_OK);
    REQUIRE(!max_iter || ccp_session_set(session, "max_iter", max_iter) == CCP_OK);
    for (int step = 0; step < 300; step++) {
        REQUIRE(ccp_session_solve(session, &problem, &result) == CCP_OK && result.status != CCP_CONVERGED);
        REQUIRE(result.residual > 0.1 && result.impulses[0] < (max_iter ? 1100 : 11) && fabs(result.velocities[1]) < 1e-4);
    }
    b[0] = b[1] = 0.1;
    REQUIRE(ccp_session_set(session, "max_iter", "100000") == CCP_OK);
    REQUIRE(ccp_session_solve(session, &problem, &result) == CCP_OK && result.status == CCP_CONVERGED);
    REQUIRE(fabs(result.impulses[0]) < 1e-6 && fabs(result.impulses[2] - 0.1) < 1e-6);
    ccp_session_free(session);
}

int main(int count, char **arguments) {
    ccp_session *session;
    REQUIRE(count == 2 && ccp_session_new(CCP_ABI_VERSION, "auto", &session) == CCP_OK);
    REQUIRE(ccp_session_set(session, "model", "coulomb") == CCP_OK && ccp_session_set(session, "tol", "1e-10") == CCP_OK);
    const int traps = FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW;
    feenableexcept(traps);
    const int enabled = fegetexcept();
    slide_and_land(session);
    squeeze("auto", NULL);
    squeeze("auto", "5");
    squeeze("pgs", "50");
    REQUIRE(fegetexcept() == enabled && !fetestexcept(traps));
    REQUIRE(ccp_session_save(session, arguments[1]) == CCP_OK);
    make_mistakes(session);
    mirror_triangles(session);
    ccp_session_free(session);
    ccp_session_free(NULL);
    printf("ccp %s solved 60 steps from C\n", ccp_version());
    return 0;
}
