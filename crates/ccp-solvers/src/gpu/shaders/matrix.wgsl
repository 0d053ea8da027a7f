// A as a sparse matrix of 3×3 pieces. The image of x is Ax, which only gradient steps keep.
// The functions are those of bodies.wgsl.

struct Rows {
    block: u32,
    span: vec2<u32>,
}

fn rows_of(block: u32) -> Rows {
    return Rows(block, spans_at(block));
}

fn product(rows: Rows, slot: u32, x: Block) -> Block {
    var u = Block();
    for (var count = 0u; count < rows.span.y; count++) {
        let piece = rows.span.x + TILE * count;
        let p = pieces_at(piece);
        u += mat3x3<f64>(p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7], p[8]) * x_of(slot, piece_nodes_at(piece));
    }
    return u;
}

fn product_ahead(rows: Rows, point: Ahead, y: Block) -> Block {
    let current = images_at(point.current * launch.image_stride + rows.block);
    return extrapolated(point.beta, current, images_at(point.previous * launch.image_stride + rows.block));
}

fn start_of_sweep(point: Ahead, slot: u32, block: u32, current: Block) -> Block {
    return x_of(slot, block);
}

// Blocks read each other's x, so there is nothing to pass on.
fn add_change(rows: Rows, slot: u32, change: Block) {}

fn push(rows: Rows, x: Block) {}

fn own_curvature(block: u32, d: Block) -> f64 {
    return 0.0lf;
}

fn x_ahead(point: Ahead, block: u32) -> Block {
    return extrapolated(point.beta, x_of(point.current, block), x_of(point.previous, block));
}

@compute @workgroup_size(GROUP)
fn extrapolate(thread: Thread) {
    let point = ahead();
    let end = select(0u, launch.end, state.swept == point.previous);
    for (var block = thread.index.x; block < end; block += stride(thread)) {
        set_x(point.previous, block, x_ahead(point, block));
    }
}

@compute @workgroup_size(GROUP)
fn collect(thread: Thread) {
    let point = ahead();
    let slot = state.slots[launch.role];
    var curvature = 0.0lf;
    for (var block = thread.index.x; block < launch.end; block += stride(thread)) {
        let rows = rows_of(block);
        let x = x_of(slot, block);
        let y = x_ahead(point, block);
        let image = product(rows, slot, x);
        curvature += dot(x - y, image - product_ahead(rows, point, y));
        images_set(slot * launch.image_stride + block, image);
    }
    add_sums(thread, Sums(0.0, curvature, 0.0, 0.0));
}
