//! Counts the partitions into which a graph is cut by the nodes that a provider leaves to the CPU.

use std::collections::BTreeSet;

use crate::Step;

/// What becomes of a node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    /// The loader computes or removes it.
    Removed,
    Taken,
    FallsBack,
}

/// The first rounds in which the provider and the CPU can use a value.
#[derive(Clone, Copy, Default)]
struct Rounds {
    on_provider: usize,
    on_cpu: usize,
}

/// The fewest parts of the main graph that the provider can run, each as a whole, with the other nodes between them.
///
/// The nodes run in rounds: some on the CPU, and then one part. A node on the CPU that needs what a part computes has to
/// wait for the next round.
pub(crate) fn count(steps: &[Step<'_>], placements: &[Placement]) -> usize {
    let mut parts = BTreeSet::new();
    let mut graph_start = 0;
    let mut ready: Vec<Rounds> = Vec::new();
    let mut for_subgraphs = Rounds::default();

    for (step, &placement) in steps.iter().zip(placements) {
        if step.position == 0 {
            // A folder has several graphs.
            graph_start = ready.len();
        }

        let mut inputs = for_subgraphs;
        for producer in step.inputs.iter().flatten().filter_map(|input| input.producer) {
            if let Some(rounds) = ready.get(graph_start + producer) {
                inputs.on_provider = inputs.on_provider.max(rounds.on_provider);
                inputs.on_cpu = inputs.on_cpu.max(rounds.on_cpu);
            }
        }

        // The nodes of a subgraph come just before the node that has it, which waits for what they use.
        for_subgraphs = if step.is_in_subgraph { inputs } else { Rounds::default() };
        ready.push(match placement {
            _ if step.is_in_subgraph => inputs,
            Placement::Removed => inputs,
            Placement::FallsBack => Rounds { on_provider: inputs.on_cpu, ..inputs },
            Placement::Taken => {
                parts.insert((graph_start, inputs.on_provider));
                Rounds { on_cpu: inputs.on_provider + 1, ..inputs }
            }
        });
    }
    parts.len()
}
