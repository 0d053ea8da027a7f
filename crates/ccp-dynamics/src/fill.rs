//! Placing many bodies: on a lattice at the start, and back on top when they leave.

use crate::body::{Body, linear};
use crate::error::{Error, Result, non_negative, positive, require};
use crate::math::{Pose, Random, Rotation, SLACK, Vec2, Vector};
use crate::spec::{FillSpec, Lattice, RefillSpec};

/// Lattice sites tried before a region counts as too narrow.
const MOST_TRIALS: f64 = 2e8;
/// The same, for layers in a row that hold no site.
const MOST_EMPTY_LAYERS: usize = 1000;
/// Random places tried at one height before a returning body goes a diameter higher.
const TRIALS_PER_LEVEL: usize = 30;

/// A point whose last coordinate is the height: z, or y in a planar scene.
fn upright(across: Vec2, height: f64, planar: bool) -> Vector {
    if planar { Vector::new(across.x, height, 0.0) } else { across.extend(height) }
}

/// The profile's radius at a height; it keeps its end values beyond them.
fn radius_at(profile: &[[f64; 2]], height: f64) -> f64 {
    match profile.partition_point(|point| point[1] <= height) {
        0 => profile[0][0],
        above if above == profile.len() => profile[above - 1][0],
        above => {
            let ([r0, z0], [r1, z1]) = (profile[above - 1], profile[above]);
            r0 + (r1 - r0) * (height - z0) / (z1 - z0)
        }
    }
}

/// The first `count` lattice sites above the base, layer by layer, half a spacing inside the region.
fn sites(spec: &FillSpec, planar: bool) -> Result<Vec<Vector>> {
    let spacing = positive("spacing", spec.spacing)?;
    let (round, centred) = (!spec.profile.is_empty(), spec.lattice == Lattice::Bcc);
    require(round != spec.width.is_some(), "width", "give either a width or a profile")?;
    require(!(planar && centred), "lattice", "must be cubic in a planar scene")?;
    require(spec.profile.is_sorted_by(|a, b| a[1] <= b[1]), "profile", "must rise in height")?;
    let widest = spec.profile.iter().fold(0.0, |most: f64, point| most.max(point[0]));
    let field = if round { "profile" } else { "width" };
    let mut width = spec.width.map_or(Vec2::splat(2.0 * widest), Vec2::from);
    if planar {
        width.y = spacing;
    }
    let pitch = if centred { spacing * 2.0 / 3f64.sqrt() } else { spacing };
    let gaps = ((width - spacing) / pitch + SLACK).floor();
    require(gaps.min_element() >= 0.0, field, "is narrower than the spacing")?;
    let per_layer = (gaps + 1.0).element_product();
    require(per_layer <= MOST_TRIALS, field, "is too wide for this spacing")?;

    let mut sites = Vec::with_capacity(spec.count.size());
    let mut last_filled = 0;
    for layer in 0..(MOST_TRIALS / per_layer) as usize {
        if layer > last_filled + MOST_EMPTY_LAYERS {
            break;
        }
        let height = 0.5 * spacing + layer as f64 * if centred { 0.5 * pitch } else { pitch };
        let gaps = if centred && layer % 2 == 1 { gaps - 1.0 } else { gaps };
        let room = if round { room_at(&spec.profile, height, 0.5 * spacing) } else { f64::INFINITY };
        for row in 0..=gaps.y as i64 {
            for column in 0..=gaps.x as i64 {
                if sites.len() == spec.count.size() {
                    return Ok(sites);
                }
                let across = (Vec2::new(column as f64, row as f64) - 0.5 * gaps) * pitch;
                if across.length() <= room {
                    sites.push(upright(across, height, planar));
                    last_filled = layer;
                }
            }
        }
    }
    Err(Error::new(field, format!("has room for only {} bodies", sites.len())))
}

/// How far from the axis a ball may sit inside the profile.
fn room_at(profile: &[[f64; 2]], height: f64, radius: f64) -> f64 {
    let slices = (-8..=8).map(|slice| f64::from(slice) / 8.0);
    let room = |at: f64| radius_at(profile, height + at * radius) - radius * (1.0 - at * at).sqrt();
    slices.map(room).fold(f64::INFINITY, f64::min)
}

/// Each of the `templates` with the number of its copies.
pub(crate) fn mixture(spec: &FillSpec, templates: Vec<Body>) -> Result<Vec<(Body, usize)>> {
    require(!templates.is_empty(), "bodies", "must not be empty")?;
    require(templates.iter().all(Body::is_free), "bodies", "must all be free")?;
    let shares = if spec.shares.is_empty() { vec![1.0; templates.len()] } else { spec.shares.clone() };
    require(shares.len() == templates.len(), "shares", "needs one entry for each of the bodies")?;
    let total = shares.iter().map(|&share| non_negative("shares", share)).sum::<Result<f64>>()?;
    require(total > 0.0, "shares", "must not all be zero")?;
    let (mut reached, mut made) = (0.0, 0);
    let copies = |share: f64| {
        reached += share;
        let until = (reached / total * spec.count.size() as f64).round() as usize;
        until - std::mem::replace(&mut made, until)
    };
    Ok(templates.into_iter().zip(shares.into_iter().map(copies)).collect())
}

/// The copies of a [`mixture`], shuffled over the lattice.
pub(crate) fn bodies(
    spec: &FillSpec,
    mixture: &[(Body, usize)],
    planar: bool,
    random: &mut Random,
) -> Result<Vec<Body>> {
    let (base, jitter) = (linear("base", spec.base, planar)?, non_negative("jitter", spec.jitter)?);
    let sites = sites(spec, planar)?;
    let mut picks: Vec<_> =
        mixture.iter().flat_map(|(body, copies)| std::iter::repeat_n(body, *copies)).collect();
    random.shuffle(&mut picks);
    let place = |(site, template): (Vector, &Body)| {
        let shift = random.vector() * jitter;
        let turn = match (spec.tumble, planar) {
            (false, _) => Rotation::IDENTITY,
            (true, false) => random.rotation(),
            (true, true) => Rotation::from_rotation_z(std::f64::consts::PI * random.signed()),
        };
        let centre = base + site + if planar { shift.with_z(0.0) } else { shift };
        Body { pose: Pose::from_parts(centre, turn) * template.pose, ..template.clone() }
    };
    Ok(sites.into_iter().zip(picks).map(place).collect())
}

/// Returns the free bodies that fall below a height to a disc above, at rest.
#[derive(Debug, Clone)]
pub(crate) struct Refill {
    below: f64,
    centre: Vector,
    radius: f64,
    planar: bool,
}

impl Refill {
    pub(crate) fn new(spec: &RefillSpec, planar: bool) -> Result<Self> {
        let centre = linear("centre", spec.centre, planar)?;
        let refill = Self { below: spec.below, centre, radius: non_negative("radius", spec.radius)?, planar };
        require(refill.height(centre) > spec.below, "centre", "must be higher than `below`")?;
        Ok(refill)
    }

    fn height(&self, point: Vector) -> f64 {
        if self.planar { point.y } else { point.z }
    }

    /// Returns how many bodies it moved.
    pub(crate) fn apply(&self, bodies: &mut [Body], random: &mut Random) -> usize {
        let has_left = |body: &Body| body.is_free() && self.height(body.pose.translation) < self.below;
        let largest = bodies.iter().filter(|body| has_left(body)).map(Body::radius).reduce(f64::max);
        let Some(largest) = largest else { return 0 };
        let is_near = |body: &&Body| {
            body.is_free()
                && self.height(body.pose.translation - self.centre) + body.radius() + largest >= 0.0
        };
        let mut taken: Vec<_> =
            bodies.iter().filter(is_near).map(|body| (body.pose.translation, body.radius())).collect();
        let already = taken.len();
        for body in bodies.iter_mut().filter(|body| has_left(body)) {
            let (radius, mut trials) = (body.radius(), 0);
            let rise = 2.0 * taken.iter().fold(radius, |most, other| most.max(other.1));
            body.pose.translation = loop {
                let across = random.vector().truncate();
                let level = (trials / TRIALS_PER_LEVEL) as f64;
                let place = self.centre + upright(across * self.radius, level * rise, self.planar);
                trials += 1;
                if across.length() <= 1.0
                    && taken.iter().all(|other| place.distance(other.0) >= radius + other.1)
                {
                    break place;
                }
            };
            (body.velocity, body.spin, body.spin_lead) = (Vector::ZERO, Vector::ZERO, Vector::ZERO);
            taken.push((body.pose.translation, radius));
        }
        taken.len() - already
    }
}
