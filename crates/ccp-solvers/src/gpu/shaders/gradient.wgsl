// APGD, as engine/nesterov.rs explains it. A step that must be taken again counts as an iteration.
// The sums are dᵀd, dᵀAd, how much the momentum points uphill, and the squared length of the new x.

@compute @workgroup_size(1)
fn begin() {
    state.slots = array(0u, 1u, 2u);
    state.lipschitz = 1.0;
    state.theta = 1.0;
}

// Drops what the first images have added to the sums.
@compute @workgroup_size(GROUP)
fn clear_sums(thread: Thread) {
    _ = take_sums(thread.lane);
}

@compute @workgroup_size(GROUP)
fn descend(thread: Thread) {
    let point = ahead();
    let spare = state.slots[SPARE];
    let step_length = 1.0 / state.lipschitz;
    var sums = Sums();
    for (var block = thread.index.x; block < launch.blocks; block += stride(thread)) {
        let rows = rows_of(block);
        let terms = terms_at(block);
        let x = x_of(point.current, block);
        let y = extrapolated(point.beta, x, x_of(point.previous, block));
        let next = projected_step(terms, y, product_ahead(rows, point, y) + load(terms), step_length);
        let back = y - next;
        sums += Sums(dot(back, back), own_curvature(block, back), dot(back, next - x), dot(next, next));
        set_x(spare, block, next);
        push(rows, next);
    }
    add_sums(thread, sums);
}

fn overshoots(sums: Sums, slack: f64) -> bool {
    let excess = sums.y - slack * state.lipschitz * sums.x;
    let noise = IMAGE_ROUNDING * sqrt(sums.w);
    return sums.x > 0.0 && excess > noise * (noise + sqrt(sums.x));
}

@compute @workgroup_size(GROUP)
fn conclude(thread: Thread) {
    let sums = take_sums(thread.lane);
    if thread.lane != 0u {
        return;
    }
    state.estimate = state.lipschitz * sqrt(sums.x);
    if overshoots(sums, SLACK) {
        state.lipschitz *= 2.0;
        return;
    }
    state.lipschitz = max(select(RELAX, RAISE, overshoots(sums, 1.0)) * state.lipschitz, SMALLEST_LIPSCHITZ);
    state.slots = array(state.slots[SPARE], state.slots[CURRENT], state.slots[PREVIOUS]);
    let theta = state.theta;
    let next_theta = 0.5 * theta * (sqrt(theta * theta + 4.0) - theta);
    let is_uphill = sums.z > 0.0;
    state.theta = select(next_theta, 1.0lf, is_uphill);
    state.beta = select(theta * (1.0 - theta) / (theta * theta + next_theta), 0.0lf, is_uphill);
}
