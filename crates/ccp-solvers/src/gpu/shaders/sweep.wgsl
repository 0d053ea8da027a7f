// Gauss–Seidel sweeps, with the momentum and the guards that engine/momentum.rs explains.
// The sums are the squared lengths of a sweep's change and of the whole move.

// Updates the launch's levels in order. Only a single workgroup may take more than one.
fn sweep_levels(thread: Thread, point: Ahead, slot: u32, smooths: bool) -> Sums {
    let omega = state.omega;
    var sums = Sums();
    for (var level = launch.first; level < launch.end; level++) {
        let first = levels_at(level);
        let end = levels_at(level + 1u);
        // Threads keep their lanes in the tiles, unless one round would then not do.
        let origin = select(first - first % TILE, first, thread.groups.x == 1u);
        for (var block = origin + thread.index.x; block < end; block += stride(thread)) {
            if block < first {
                continue;
            }
            let rows = rows_of(block);
            let terms = terms_at(block);
            let current = x_of(point.current, block);
            var x = current;
            if HAS_MOMENTUM && !smooths {
                x = start_of_sweep(point, slot, block, current);
            }
            let u = product(rows, slot, x) + load(terms);
            var next: Block;
            if smooths {
                next = stretched_step(terms, x, u, rules_at(launch.x_stride + block), launch.parameter);
            } else if IS_NORMAL_FIRST {
                next = normal_first(terms, x, u, rules_at(block));
            } else {
                next = projected_step(terms, x, u, omega * steps_at(block));
                next = select(x + launch.parameter * (next - x), next, launch.parameter == 1.0);
            }
            set_x(slot, block, next);
            add_change(rows, slot, next - x);
            sums += Sums(dot(next - x, next - x), dot(next - current, next - current), 0.0, 0.0);
        }
        if level + 1u < launch.end {
            storageBarrier();
        }
    }
    return sums;
}

// The parameter is λ.
@compute @workgroup_size(GROUP)
fn sweep(thread: Thread) {
    add_sums(thread, sweep_levels(thread, ahead(), state.swept, false));
}

// One of the sweeps of engine/smoother.rs, on the spare slot. The parameter is ω.
@compute @workgroup_size(GROUP)
fn smoothing_sweep(thread: Thread) {
    let spare = state.slots[SPARE];
    _ = sweep_levels(thread, Ahead(spare, spare, 0.0), spare, true);
}

// In `begin` and `conclude` the parameter is the user's β, or negative.
fn adapts() -> bool {
    return HAS_MOMENTUM && launch.parameter < 0.0;
}

fn plan_next_sweep() {
    var has_momentum = HAS_MOMENTUM;
    var beta = launch.parameter;
    if adapts() {
        beta = state.since_restart / (state.since_restart + select(CONVEX_RAMP, COULOMB_RAMP, COULOMB));
    }
    if adapts() && COULOMB {
        has_momentum = state.sweeps < state.burst;
        beta = min(beta, select(1.0 - state.drag, 0.0lf, state.sweeps == 0u));
    }
    state.beta = select(0.0lf, beta, has_momentum);
    state.swept = state.slots[select(CURRENT, PREVIOUS, has_momentum)];
}

@compute @workgroup_size(1)
fn begin() {
    state.slots = array(0u, 1u, 2u);
    state.omega = 1.0;
    state.drag = FIRST_DRAG;
    state.burst = FIRST_BURST;
    state.after_calm = LARGEST;
    plan_next_sweep();
}

fn guard_coulomb(change: f64) {
    state.sweeps++;
    if state.sweeps == state.burst {
        state.after_burst = change;
    } else if state.sweeps == state.burst + state.burst / BURST_PER_CALM {
        let made_progress = change < state.after_calm && state.after_burst < FLUTTER * change;
        state.drag = min(max(state.drag * select(BRAKING, EASING, made_progress), LEAST_DRAG), MOST_DRAG);
        state.sweeps = 0u;
        state.after_calm = change;
        state.burst = min(state.burst * 3u / 2u, LONGEST_BURST);
    }
}

fn guard_convex(change: f64) {
    if state.sweeps <= RUN_UP {
        state.omega = select(1.0lf, FIRST_OMEGA, state.sweeps == RUN_UP);
        state.least_change = LARGEST;
        state.sweeps++;
        return;
    }
    let is_growing = change / GROWTH > state.least_change;
    if is_growing && state.omega > LEAST_OMEGA {
        state.omega *= OMEGA_CUT;
    } else if is_growing {
        state.since_restart = 0.0;
    }
    state.least_change = select(min(state.least_change, change), LARGEST, is_growing || state.since_restart == 0.0);
    state.estimate = change / state.omega;
}

@compute @workgroup_size(GROUP)
fn conclude(thread: Thread) {
    let sums = take_sums(thread.lane);
    if thread.lane != 0u {
        return;
    }
    let change = sqrt(sums.x);
    state.estimate = change;
    if state.swept != state.slots[CURRENT] {
        let is_uphill = sums.x + sums.y < state.beta * state.beta * state.move_squared;
        state.move_squared = sums.y;
        state.since_restart = select(state.since_restart + 1.0, 0.0lf, is_uphill);
        state.slots = array(state.swept, state.slots[CURRENT], state.slots[SPARE]);
    }
    if adapts() && COULOMB {
        guard_coulomb(change);
    } else if adapts() {
        guard_convex(change);
    }
    plan_next_sweep();
}
