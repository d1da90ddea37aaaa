"""Neutral linked SNPs for validation/scan.R.

Usage: scan-chromosomes.py MODEL DEMES CHROMOSOMES 4NR RUNS
MODEL is "islands" or "line". 4NR is a chromosome's, over all the demes. Prints a line for each SNP:
its run, chromosome and position, and the derived allele's copies in each deme's 10 diploids.
"""

import sys

import msprime
import numpy as np

SIZE, LENGTH, DIPLOIDS, MIGRANTS = 1000, 1_000_000, 10, 2

model, (demes, chromosomes, crossovers, runs) = sys.argv[1], map(int, sys.argv[2:])
if model == "islands":
    demography = msprime.Demography.island_model([SIZE] * demes, MIGRANTS / SIZE / (demes - 1))
else:
    demography = msprime.Demography.stepping_stone_model(
        [SIZE] * demes, MIGRANTS / SIZE, boundaries=True)
per_base = 1 / (4 * SIZE * demes * LENGTH)
replicates = msprime.sim_ancestry(
    {deme: DIPLOIDS for deme in range(demes)}, demography=demography, sequence_length=LENGTH,
    recombination_rate=crossovers * per_base, num_replicates=runs * chromosomes, random_seed=demes)
for number, trees in enumerate(replicates):
    trees = msprime.sim_mutations(trees, rate=800 / chromosomes * per_base, random_seed=number + 1,
                                  model=msprime.BinaryMutationModel(), discrete_genome=False)
    copies = trees.genotype_matrix().reshape(-1, demes, 2 * DIPLOIDS).sum(2)
    places = np.broadcast_arrays(number // chromosomes + 1, number % chromosomes + 1,
                                 trees.sites_position + 1)
    np.savetxt(sys.stdout, np.column_stack([*places, copies]), "%d")
