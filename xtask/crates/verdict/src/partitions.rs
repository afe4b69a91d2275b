//! Into how many parts a graph is cut by the nodes that a provider leaves to the CPU.

use std::collections::BTreeSet;

use crate::Step;

/// What becomes of a node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    /// The loader computes or removes it.
    Gone,
    Taken,
    FallsBack,
}

/// The fewest parts of the main graph that the provider can run, each as a whole, with the other nodes between them.
///
/// The nodes run in rounds: some on the CPU, and then one part. A node on the CPU that needs what a part computes has to
/// wait for the next round.
pub(crate) fn count(steps: &[Step<'_>], placements: &[Placement]) -> usize {
    let mut parts = BTreeSet::new();
    let mut first = 0;
    // For each node, the first round in which the provider can use its outputs, and the same for the CPU.
    let mut ready: Vec<[usize; 2]> = Vec::new();
    let mut for_subgraphs = [0; 2];

    for (step, &placement) in steps.iter().zip(placements) {
        if step.position == 0 {
            // A folder has several graphs.
            first = ready.len();
        }

        let producers = step.inputs.iter().flatten().filter_map(|input| input.made_by);
        let rounds = producers.filter_map(|position| ready.get(first + position).copied());
        let [on_provider, on_cpu] = rounds.fold(for_subgraphs, |[a, b], [c, d]| [a.max(c), b.max(d)]);

        // The nodes of a subgraph come just before the node that has it, which waits for what they use.
        for_subgraphs = if step.is_in_subgraph { [on_provider, on_cpu] } else { [0; 2] };
        ready.push(match placement {
            _ if step.is_in_subgraph => [on_provider, on_cpu],
            Placement::Gone => [on_provider, on_cpu],
            Placement::FallsBack => [on_cpu; 2],
            Placement::Taken => {
                parts.insert((first, on_provider));
                [on_provider, on_provider + 1]
            }
        });
    }
    parts.len()
}
