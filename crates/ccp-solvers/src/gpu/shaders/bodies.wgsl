// A = BᵀB + a diagonal. The image of x is the nodes' velocities Bx.
//
// A block's part of B is a *pair* of nodes whose linear parts are parallel, or else a list of pieces.
// The last node is at rest, and stands in for those that a pair lacks.

alias Columns = mat3x3<f64>;

struct Node {
    linear: vec3<f64>,
    angular: vec3<f64>,
}

struct Rows {
    block: u32,
    ends: vec2<u32>,
    // The first piece, and how many there are.
    span: vec2<u32>,
    // The second node's linear part over the first's.
    ratio: f64,
    linear: Columns,
    first_angular: Columns,
    second_angular: Columns,
}

fn rows_of(block: u32) -> Rows {
    let p = pairs_at(block);
    return Rows(
        block, ends_at(block), spans_at(block), p[27],
        Columns(p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7], p[8]),
        Columns(p[9], p[10], p[11], p[12], p[13], p[14], p[15], p[16], p[17]),
        Columns(p[18], p[19], p[20], p[21], p[22], p[23], p[24], p[25], p[26]),
    );
}

// The linear and the angular part.
fn piece_of(piece: u32) -> array<Columns, 2> {
    let p = pieces_at(piece);
    return array<Columns, 2>(
        Columns(p[0], p[1], p[2], p[6], p[7], p[8], p[12], p[13], p[14]),
        Columns(p[3], p[4], p[5], p[9], p[10], p[11], p[15], p[16], p[17]),
    );
}

fn as_node(v: array<f64, 6>) -> Node {
    return Node(vec3(v[0], v[1], v[2]), vec3(v[3], v[4], v[5]));
}

fn as_record(v: Node) -> array<f64, 6> {
    return array(v.linear.x, v.linear.y, v.linear.z, v.angular.x, v.angular.y, v.angular.z);
}

fn plus(a: Node, b: Node) -> Node {
    return Node(a.linear + b.linear, a.angular + b.angular);
}

fn node_of(slot: u32, node: u32) -> Node {
    return as_node(images_at(slot * launch.image_stride + node));
}

fn set_node(slot: u32, node: u32, velocity: Node) {
    images_set(slot * launch.image_stride + node, as_record(velocity));
}

fn node_at(point: Ahead, is_ahead: bool, node: u32) -> Node {
    let current = node_of(point.current, node);
    if !is_ahead {
        return current;
    }
    let previous = node_of(point.previous, node);
    return Node(
        extrapolated(point.beta, current.linear, previous.linear),
        extrapolated(point.beta, current.angular, previous.angular),
    );
}

fn gather(rows: Rows, point: Ahead, is_ahead: bool, x: Block) -> Block {
    var u = Block();
    if HAS_PAIRS {
        let first = node_at(point, is_ahead, rows.ends.x);
        let second = node_at(point, is_ahead, rows.ends.y);
        u = (first.linear + rows.ratio * second.linear) * rows.linear
            + first.angular * rows.first_angular + second.angular * rows.second_angular;
    }
    for (var count = 0u; count < rows.span.y; count++) {
        let piece = rows.span.x + TILE * count;
        let node = node_at(point, is_ahead, piece_nodes_at(piece));
        let columns = piece_of(piece);
        u += node.linear * columns[0] + node.angular * columns[1];
    }
    if IS_COMPLIANT {
        u += compliance_at(rows.block) * x;
    }
    return u;
}

// A block of Ax, where x is that block of the slot.
fn product(rows: Rows, slot: u32, x: Block) -> Block {
    return gather(rows, Ahead(slot, slot, 0.0), false, x);
}

// A block of Ay, where y is that block of the point.
fn product_ahead(rows: Rows, point: Ahead, y: Block) -> Block {
    return gather(rows, point, true, y);
}

// What an impulse does to the nodes of a pair.
fn pair_pushes(rows: Rows, x: Block) -> array<Node, 2> {
    let linear = rows.linear * x;
    return array(Node(linear, rows.first_angular * x), Node(rows.ratio * linear, rows.second_angular * x));
}

fn piece_push(piece: u32, x: Block) -> Node {
    let columns = piece_of(piece);
    return Node(columns[0] * x, columns[1] * x);
}

// Sweeps: no other thread has this block's nodes, so it adds to them itself.

fn start_of_sweep(point: Ahead, slot: u32, block: u32, current: Block) -> Block {
    return extrapolated(point.beta, current, x_of(slot, block));
}

fn add_change(rows: Rows, slot: u32, change: Block) {
    if HAS_PAIRS {
        let pushes = pair_pushes(rows, change);
        let first = plus(node_of(slot, rows.ends.x), pushes[0]);
        let second = plus(node_of(slot, rows.ends.y), pushes[1]);
        let at_rest = launch.image_stride - 1u;
        if rows.ends.x != at_rest {
            set_node(slot, rows.ends.x, first);
        }
        if rows.ends.y != at_rest {
            set_node(slot, rows.ends.y, second);
        }
    }
    for (var count = 0u; count < rows.span.y; count++) {
        let piece = rows.span.x + TILE * count;
        let node = piece_nodes_at(piece);
        set_node(slot, node, plus(node_of(slot, node), piece_push(piece, change)));
    }
}

// Moves the previous image ahead of the current one, if the next sweep has momentum.
@compute @workgroup_size(GROUP)
fn extrapolate(thread: Thread) {
    let point = ahead();
    let end = select(0u, launch.end, state.swept == point.previous);
    for (var node = thread.index.x; node < end; node += stride(thread)) {
        set_node(point.previous, node, node_at(point, true, node));
    }
}

// Products: each block leaves its pushes, and each node then sums its own in a fixed order.

fn push(rows: Rows, x: Block) {
    if HAS_PAIRS {
        let pushes = pair_pushes(rows, x);
        pushes_set(rows.block, as_record(pushes[0]));
        pushes_set(launch.blocks + rows.block, as_record(pushes[1]));
    }
    for (var count = 0u; count < rows.span.y; count++) {
        let piece = rows.span.x + TILE * count;
        pushes_set(select(0u, 2u * launch.blocks, HAS_PAIRS) + piece, as_record(piece_push(piece, x)));
    }
}

// The compliance's part of dᵀAd.
fn own_curvature(block: u32, d: Block) -> f64 {
    return select(0.0lf, dot(d, compliance_at(block) * d), IS_COMPLIANT);
}

@compute @workgroup_size(GROUP)
fn push_all(thread: Thread) {
    for (var block = thread.index.x; block < launch.blocks; block += stride(thread)) {
        push(rows_of(block), x_of(state.slots[launch.role], block));
    }
}

fn sum_of_pushes(node: u32, first: u32, skip: u32) -> Node {
    let span = node_spans_at(node);
    var sum = Node();
    for (var count = first; count < span.y; count += skip) {
        sum = plus(sum, as_node(pushes_at(node_pushes_at(span.x + count))));
    }
    return sum;
}

// Stores a node's velocity. In a gradient step, dᵀBᵀBd is the squared change of these.
fn settle(node: u32, velocity: Node) -> f64 {
    var curvature = 0.0lf;
    if IS_GRADIENT {
        let before = node_at(ahead(), true, node);
        let change = Node(velocity.linear - before.linear, velocity.angular - before.angular);
        curvature = dot(change.linear, change.linear) + dot(change.angular, change.angular);
    }
    set_node(state.slots[launch.role], node, velocity);
    return curvature;
}

// Makes the image of a slot from its pushes, with a thread for each node.
@compute @workgroup_size(GROUP)
fn collect(thread: Thread) {
    var curvature = 0.0lf;
    for (var node = launch.first + thread.index.x; node < launch.end; node += stride(thread)) {
        curvature += settle(node, sum_of_pushes(node, 0u, 1u));
    }
    if IS_GRADIENT {
        add_sums(thread, Sums(0.0, curvature, 0.0, 0.0));
    }
}

// The same with a workgroup for each node.
@compute @workgroup_size(GROUP)
fn collect_crowded(thread: Thread) {
    var curvature = 0.0lf;
    for (var node = launch.first + thread.group.x; node < launch.end; node += thread.groups.x) {
        let part = sum_of_pushes(node, thread.lane, GROUP);
        let linear = group_sum(thread.lane, Sums(part.linear, 0.0)).xyz;
        workgroupBarrier();
        let angular = group_sum(thread.lane, Sums(part.angular, 0.0)).xyz;
        workgroupBarrier();
        if thread.lane == 0u {
            curvature += settle(node, Node(linear, angular));
        }
    }
    if IS_GRADIENT {
        add_sums(thread, Sums(0.0, curvature, 0.0, 0.0));
    }
}
