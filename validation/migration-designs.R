# The coalescent designs of validation/migration.R, and data drawn from them by msprime and by
# genealogies.c. FSTBAYES_PYTHON names a Python that has msprime, and FSTBAYES_CACHE a folder that
# keeps the simulations.

cache <- Sys.getenv("FSTBAYES_CACHE", tempdir())

reference_size <- 1000

labels_for <- function(populations) sprintf("P%02d", seq_len(populations))

# Links from `first` to `second`. `migrants` is Nm for a population of the reference size, and
# `back` the same from `second` to `first`.
linked_design <- function(first, second, migrants, sizes = 1, back = migrants) {
  populations <- max(first, second)
  migration <- matrix(0, populations, populations)
  migration[cbind(second, first)] <- migrants / reference_size
  migration[cbind(first, second)] <- back / reference_size
  labels <- labels_for(populations)
  list(
    sizes = reference_size * rep_len(sizes, populations), migration = migration,
    strata = data.frame(population = labels),
    links = data.frame(from = labels[first], to = labels[second])
  )
}

grid_design <- function(migrants) {
  cells <- matrix(1:16, 4)
  linked_design(c(cells[-4, ], cells[, -4]), c(cells[-1, ], cells[, -1]), migrants)
}

island_design <- function(populations, within, among) {
  region <- rep(seq_along(populations), populations)
  together <- outer(region, region, "==")
  partners <- ifelse(together, populations[region] - 1, length(region) - populations[region])
  migration <- ifelse(together, within, among) / partners / reference_size
  diag(migration) <- 0
  list(
    sizes = rep(reference_size, length(region)), migration = migration,
    strata = data.frame(region = paste0("R", region), population = labels_for(length(region)))
  )
}

# Two groups of three populations, which split 100 generations ago and the groups 200.
tree_design <- function() {
  splits <- list(list(100, 0:2), list(100, 3:5), list(200, 6:7))
  c(linked_design(1:5, 2:6, 0), list(splits = splits))
}

designs <- list(
  line = linked_design(1:5, 2:6, c(2, 2, 0.25, 2, 2)),
  ring = linked_design(1:8, c(2:8, 1), c(2, 2, 0.25, 2, 2, 2, 2, 2)),
  grid = grid_design(1),
  unequal = linked_design(1:5, 2:6, 2, sizes = c(1, 2, 1, 0.4, 1, 2)),
  islands = island_design(3:5, within = 4, among = 1),
  even = linked_design(1:5, 2:6, 2),
  tree = tree_design(),
  river = linked_design(1:5, 2:6, 3, back = 0.75),
  gap = grid_design(replace(rep(1, 24), 5, 1 / 8)),
  against = linked_design(1:5, 2:6, 2, sizes = c(0.5, 0.7, 1, 1, 1.4, 2), back = 1)
)

# The rows that migration.py writes for a design.
coalescent_rows <- function(name, markers, diploids, trees, mutation) {
  design <- designs[[name]]
  file <- file.path(cache, paste0(name, "-", markers, ".bin"))
  if (!file.exists(file)) {
    settings <- c(design[intersect(c("sizes", "migration", "splits"), names(design))], list(
      markers = markers, diploids = diploids, trees = trees, mutation = mutation,
      seed = match(name, names(designs)) + 100 * (markers == "snps")
    ))
    json <- tempfile(fileext = ".json")
    jsonlite::write_json(settings, json, auto_unbox = TRUE, digits = NA)
    python <- Sys.getenv("FSTBAYES_PYTHON", "python3")
    stopifnot(system2(python, c("validation/migration.py", json, paste0(file, ".part"))) == 0)
    file.rename(paste0(file, ".part"), file)
  }
  columns <- length(design$sizes) * if (markers == "snps") 1 else 2 * diploids
  matrix(as.integer(readBin(file, "raw", file.size(file))), ncol = columns, byrow = TRUE)
}

# Over 400,000 SNPs of 10 diploids a population, in the order of their 10,000 genealogies.
snp_pool <- function(name) {
  total <- if (name == "tree") reference_size * 2 else sum(designs[[name]]$sizes)
  coalescent_rows(name, "snps", 10, 10000, 3 / total)
}

# One run's 5,000 SNPs of 10 diploids a population, nearly each from a genealogy of its own.
unlinked_snps <- function(name, run, filtered) {
  design <- designs[[name]]
  file <- file.path(cache, paste0(name, "-", run, ".rds"))
  if (!file.exists(file)) {
    if (!is.loaded("unlinked_snps")) {
      file.copy("validation/genealogies.c", source <- tempfile(fileext = ".c"))
      tools::Rcmd(c("SHLIB", source), stdout = FALSE)
      dyn.load(sub("[.]c$", .Platform$dynlib.ext, source))
    }
    populations <- length(design$sizes)
    snps <- withr::with_seed(1000 * match(name, names(designs)) + run, {
      .C("unlinked_snps", populations, design$sizes, t(design$migration), 5000L,
         array(0L, c(populations, 5000, 2)))[[5]]
    })
    saveRDS(snps, file, compress = FALSE)
  }
  t(readRDS(file)[, , 1 + filtered])
}

# 1,000 stepwise microsatellites of 30 diploids a population, with 4 N v = 10 over all populations.
microsatellite_pool <- function(name) {
  coalescent_rows(name, "microsatellites", 30, 1000, 2.5 / sum(designs[[name]]$sizes))
}

snp_counts <- function(name, derived, position = NA_real_) {
  loci <- nrow(derived)
  counts <- t(rbind(derived, 20L - derived)[c(rbind(seq_len(loci), loci + seq_len(loci))), ])
  fstbayes:::new_allele_counts(
    designs[[name]]$strata,
    list(locus = paste0("L", seq_len(loci)), alleles = rep(2, loci),
         position = rep_len(as.double(position), loci)),
    rep(c("A", "G"), loci), counts
  )
}

microsatellite_counts <- function(name, repeats) {
  strata <- designs[[name]]$strata
  population <- rep(seq_len(nrow(strata)), each = ncol(repeats) / nrow(strata))
  tables <- lapply(seq_len(nrow(repeats)), function(locus) table(population, repeats[locus, ]))
  fstbayes:::new_allele_counts(
    strata, list(locus = paste0("L", seq_along(tables)), alleles = vapply(tables, ncol, 0)),
    unlist(lapply(tables, colnames)), do.call(cbind, tables)
  )
}
