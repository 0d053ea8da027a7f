// The laws. A block's terms are (q, μ) for a cone, and (q, lower, upper, −1) for a single row.

// Stands in for the length of a zero tangent in a division.
const TINY: f64 = 1e-150lf;

fn is_cone(terms: vec4<f64>) -> bool {
    return terms.w >= 0.0;
}

// q.
fn load(terms: vec4<f64>) -> Block {
    return select(Block(terms.x, 0.0, 0.0), terms.xyz, is_cone(terms));
}

fn tangential_norm(z: Block) -> f64 {
    return sqrt(z.y * z.y + z.z * z.z);
}

fn within_interval(terms: vec4<f64>, z: Block) -> Block {
    return Block(min(max(z.x, terms.y), terms.z), 0.0, 0.0);
}

// P(z).
fn project(terms: vec4<f64>, z: Block) -> Block {
    if !is_cone(terms) {
        return within_interval(terms, z);
    }
    let mu = terms.w;
    let tangential = tangential_norm(z);
    let divisor = max(tangential, TINY);
    // The height of the nearest point on the cone's surface, over `divisor`. It is below z_n inside.
    let height = max(0.0lf, (mu * tangential + z.x) / ((mu * mu + 1.0) * divisor));
    return Block(max(height * divisor, z.x), min(1.0lf, mu * height) * z.yz);
}

// P(x − step·û).
fn projected_step(terms: vec4<f64>, x: Block, u: Block, step_length: f64) -> Block {
    var gradient = u;
    if COULOMB {
        gradient.x += max(terms.w, 0.0lf) * tangential_norm(u);
    }
    return project(terms, x - step_length * gradient);
}

// The normal first, then the friction rows within its bound. The rule is their step and their A_tn.
fn normal_first(terms: vec4<f64>, x: Block, u: Block, rule: Block) -> Block {
    if !is_cone(terms) {
        return within_interval(terms, x - u);
    }
    let normal = max(0.0lf, x.x - u.x);
    let trial = Block(normal, x.yz - rule.x * (u.yz + (normal - x.x) * rule.yz));
    return Block(normal, min(1.0lf, terms.w * normal / max(tangential_norm(trial), TINY)) * trial.yz);
}

// A projected step in the variables (x_n, ρx_t). The rule is the step, ρ and 1/ρ.
fn stretched_step(terms: vec4<f64>, x: Block, u: Block, rule: Block, omega: f64) -> Block {
    let stretched = vec4<f64>(terms.xyz, rule.y * terms.w);
    let next = projected_step(stretched, Block(x.x, rule.y * x.yz), Block(u.x, rule.z * u.yz), omega * rule.x);
    return Block(next.x, rule.z * next.yz);
}
