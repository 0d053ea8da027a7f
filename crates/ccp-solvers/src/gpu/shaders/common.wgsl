// What all kernels share: their arguments, the iteration's state, and sums in a fixed order.
// The constants in capitals that no file defines, and each array's `_at` and `_set`, are generated.

alias Block = vec3<f64>;
alias Sums = vec4<f64>;

const LARGEST: f64 = 1.7976931348623157e308lf;

struct Launch {
    parameter: f64,
    // The levels, nodes or partial sums to run through.
    first: u32,
    end: u32,
    // CURRENT, PREVIOUS or SPARE.
    role: u32,
    blocks: u32,
    // The records from one slot of x to the next, and the same for the images.
    x_stride: u32,
    image_stride: u32,
}
var<immediate> launch: Launch;

struct State {
    // The host reads this number alone.
    estimate: f64,
    beta: f64,
    lipschitz: f64,
    theta: f64,
    omega: f64,
    least_change: f64,
    since_restart: f64,
    move_squared: f64,
    drag: f64,
    after_burst: f64,
    after_calm: f64,
    burst: u32,
    sweeps: u32,
    // The slot that the next sweep writes.
    swept: u32,
    // The slots of x, and of its image, in each role.
    slots: array<u32, 3>,
}
@group(0) @binding(0) var<storage, read_write> state: State;

// The point current + β(current − previous), by its slots.
struct Ahead {
    current: u32,
    previous: u32,
    beta: f64,
}

fn ahead() -> Ahead {
    return Ahead(state.slots[CURRENT], state.slots[PREVIOUS], state.beta);
}

fn x_of(slot: u32, block: u32) -> Block {
    return x_at(slot * launch.x_stride + block);
}

fn set_x(slot: u32, block: u32, x: Block) {
    x_set(slot * launch.x_stride + block, x);
}

fn extrapolated(beta: f64, current: Block, previous: Block) -> Block {
    return current + beta * (current - previous);
}

// A thread takes every `stride`-th item from `index` on.
struct Thread {
    @builtin(global_invocation_id) index: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
}

fn stride(thread: Thread) -> u32 {
    return thread.groups.x * GROUP;
}

const FAN_IN: u32 = 16u;
var<workgroup> lane_sums: array<Sums, GROUP>;

// The sum over a workgroup, for its first lane.
fn group_sum(lane: u32, own: Sums) -> Sums {
    var sum = own;
    lane_sums[lane] = own;
    workgroupBarrier();
    if lane < FAN_IN {
        for (var other = lane + FAN_IN; other < GROUP; other += FAN_IN) {
            sum += lane_sums[other];
        }
        lane_sums[lane] = sum;
    }
    workgroupBarrier();
    if lane == 0u {
        for (var other = 1u; other < FAN_IN; other++) {
            sum += lane_sums[other];
        }
    }
    return sum;
}

// Each workgroup has a partial sum of its own, and dispatches run in order, so this needs no atomics.
fn add_sums(thread: Thread, own: Sums) {
    let before = partials_at(thread.group.x);
    let sum = group_sum(thread.lane, own);
    if thread.lane == 0u {
        partials_set(thread.group.x, before + sum);
    }
}

// The iteration's sums, for the first lane of a single workgroup. It clears the partial ones.
fn take_sums(lane: u32) -> Sums {
    var sum = Sums();
    for (var group = lane; group < launch.end; group += GROUP) {
        sum += partials_at(group);
    }
    for (var group = lane; group < launch.end; group += GROUP) {
        partials_set(group, Sums());
    }
    return group_sum(lane, sum);
}

// Copies the current x into the slot of a role.
@compute @workgroup_size(GROUP)
fn copy_x(thread: Thread) {
    for (var block = thread.index.x; block < launch.blocks; block += stride(thread)) {
        set_x(state.slots[launch.role], block, x_of(state.slots[CURRENT], block));
    }
}

// Writes x and then u = Ax + q, in the system's own order of blocks.
@compute @workgroup_size(GROUP)
fn read_out(thread: Thread) {
    let slot = state.slots[launch.role];
    for (var block = thread.index.x; block < launch.blocks; block += stride(thread)) {
        let x = x_of(slot, block);
        let home = order_at(block);
        readout_set(home, x);
        readout_set(launch.blocks + home, product(rows_of(block), slot, x) + load(terms_at(block)));
    }
}
