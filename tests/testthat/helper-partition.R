# Simulated groups of populations, for the tests, the validation and the benchmarks.
# Frequencies are loci x alleles matrices.

# A SNP's flat spectrum has `shape = 1`; a smaller one makes rare alleles common.
ancestral_frequencies <- function(loci, alleles = 2, shape = 1) {
  draw_dirichlet(matrix(shape, loci, alleles))
}

drifted_frequencies <- function(ancestor, fst, groups) {
  lapply(seq_len(groups), function(group) draw_dirichlet(ancestor * (1 - fst) / fst))
}

# `tables` has a loci x alleles matrix for each population.
counts_of_tables <- function(tables, ..., loci = list()) {
  shape <- dim(tables[[1]])
  fstbayes:::new_allele_counts(
    list(population = paste0("P", seq_along(tables))),
    c(list(locus = paste0("L", seq_len(shape[1])), alleles = rep(shape[2], shape[1])), loci),
    rep(seq_len(shape[2]), shape[1]), stack_tables(tables), ...
  )
}

stack_tables <- function(tables) {
  do.call(rbind, lapply(tables, function(table) c(t(table))))
}

# `frequencies` has an entry for each population. A `missing` share of loci is untyped in each.
sample_counts <- function(frequencies, individuals = 20, missing = 0, ...) {
  sample_one <- function(own, size) {
    draw_multinomial(2 * size * (stats::runif(nrow(own)) >= missing), own)
  }
  counts_of_tables(Map(sample_one, frequencies, individuals), ...)
}

# Diploid genotypes, in which the second copy repeats the first with chance `inbreeding`.
sample_genotypes <- function(frequencies, individuals, inbreeding) {
  alleles <- ncol(frequencies[[1]])
  calls_of <- function(own) {
    below <- own %*% upper.tri(diag(alleles), diag = TRUE)
    copy <- function() 1L + rowSums(stats::runif(nrow(own)) > below[, -alleles, drop = FALSE])
    individual <- function(number) {
      first <- copy()
      c(rbind(first, ifelse(stats::runif(nrow(own)) < inbreeding, first, copy())))
    }
    do.call(rbind, lapply(seq_len(individuals), individual))
  }
  counts_of_calls(do.call(rbind, lapply(frequencies, calls_of)),
                  rep(seq_along(frequencies), each = individuals), alleles)
}

counts_of_calls <- function(calls, population, alleles) {
  loci <- ncol(calls) / 2
  columns <- calls + rep((seq_len(loci) - 1) * alleles, each = 2 * nrow(calls))
  first <- c(columns[, c(TRUE, FALSE)])
  second <- c(columns[, c(FALSE, TRUE)])
  owner <- rep(population, loci)
  count <- function(column) {
    cells <- (column - 1) * max(owner) + owner
    matrix(tabulate(cells, max(owner) * loci * alleles), max(owner))
  }
  mixed <- which(first != second & alleles > 2)
  genotypes <- list(
    homozygotes = count(replace(first, is.na(second) | first != second, NA)),
    unpaired = count(ifelse(is.na(first), second, replace(first, !is.na(second), NA))),
    heterozygotes = fstbayes:::tally_heterozygotes(first[mixed], second[mixed], owner[mixed],
                                                   rep(1L, length(mixed)))
  )
  fstbayes:::new_allele_counts(
    list(population = paste0("P", seq_len(max(population)))),
    list(locus = paste0("L", seq_len(loci)), alleles = rep(alleles, loci)),
    rep(seq_len(alleles), loci), count(first) + count(second), genotypes
  )
}

# Counts of populations whose groups are `membership`, with the true frequencies as an attribute.
simulate_groups <- function(membership, fst, loci, alleles = 2, shape = 1, ...) {
  groups <- drifted_frequencies(ancestral_frequencies(loci, alleles, shape), fst, max(membership))
  structure(sample_counts(groups[membership], ...), frequencies = groups[membership])
}

nei_gst <- function(frequencies) {
  table <- stack_tables(frequencies)
  mean <- colMeans(table)
  sum(colMeans(table^2) - mean^2) / sum(mean * (1 - mean))
}

is_partition <- function(fit, membership) {
  identical(unname(best_partition(fit)), match(membership, unique(membership)))
}

# Reads from pools of `copies` gene copies, at a depth that varies about `depth`.
sample_pools <- function(frequencies, copies, depth) {
  sequence_pool <- function(own) {
    pool <- draw_multinomial(copies, own)
    draw_multinomial(stats::rpois(nrow(own), depth), pool / copies)
  }
  counts_of_tables(lapply(frequencies, sequence_pool), pool_size = copies)
}

# SNPs along ten chromosomes. A haplotype keeps its rank among the frequencies for `run` SNPs on
# average, so that neighbours are in strong disequilibrium.
sample_linked <- function(frequencies, individuals, run, mapped = TRUE) {
  loci <- nrow(frequencies[[1]])
  sample_one <- function(own) {
    segment <- cumsum(c(TRUE, stats::runif(2 * individuals * loci - 1) < 1 / run))
    first <- rowSums(matrix(stats::runif(max(segment))[segment], loci) < own[, 1])
    cbind(first, 2 * individuals - first)
  }
  map <- list(chromosome = ceiling(10 * seq_len(loci) / loci), position = 1000 * seq_len(loci))
  counts_of_tables(lapply(frequencies, sample_one), loci = if (mapped) map)
}

# The frequencies of the simulations of Corander et al. (2003), at each of `loci` loci.
paper_frequencies <- function(loci, second = FALSE) {
  one <- c(0.3, 0.3, 0.2, 0.1, 0.05, 0.015, 0.015, 0.01, 0.005, 0.005)
  other <- c(0.15, 0.15, 0.15, 0.15, 0.1, 0.1, 0.05, 0.05, 0.05, 0.05)
  matrix(if (second) other else one, loci, 10, byrow = TRUE)
}

# Random partitions of eight populations: into exactly K groups, or dealt among K of which some may
# stay empty. K is uniform from 1 to 8.
random_memberships <- list(
  "exactly K" = function(groups = sample(8, 1)) {
    sample(c(seq_len(groups), sample(groups, 8 - groups, replace = TRUE)), 8)
  },
  "at most K" = function() sample(sample(8, 1), 8, replace = TRUE)
)

# The groups' F_ST is log-uniform on `range`. If `nested`, each group drifts from one of three
# ancestors that differ by 0.1.
random_groups <- function(range, root, nested = FALSE, membership = random_memberships[[1]]()) {
  fst <- exp(stats::runif(1, log(range[1]), log(range[2])))
  ancestors <- if (nested) drifted_frequencies(root, 0.1, 3) else list(root)
  ancestors <- ancestors[sample(length(ancestors), 8, replace = TRUE)]
  groups <- lapply(ancestors, function(ancestor) drifted_frequencies(ancestor, fst, 1)[[1]])
  list(membership = membership, frequencies = groups[membership])
}

# Sites along a coast, each of which has drifted from the last by `step`.
coast_frequencies <- function(root, sites, step) {
  Reduce(function(last, site) drifted_frequencies(last, step, 1)[[1]], seq_len(sites - 1), root,
         accumulate = TRUE)
}

# Pearson's test that these populations are one, summed over loci.
homogeneity_p <- function(counts, members = seq_len(nrow(counts$counts))) {
  table <- t(counts$counts[members, , drop = FALSE])
  locus <- rep(seq_along(counts$loci$alleles), counts$loci$alleles)
  sizes <- rowsum(table, locus)
  expected <- sizes[locus, ] * rowSums(table) / rowSums(sizes)[locus]
  freedom <- pmax(rowsum(+(rowSums(table) > 0), locus) - 1, 0) * (rowSums(sizes > 0) - 1)
  stats::pchisq(sum((table - expected)^2 / expected, na.rm = TRUE), sum(freedom),
                lower.tail = FALSE)
}
