# CPU seconds on one thread for every exported function, on five shapes of data that nothing was
# tuned to. Name shapes on the command line to run only those.
library(fstbayes)
source("bench/tools.R")
source("tests/testthat/helper-draws.R")
source("tests/testthat/helper-fst.R")
options(fstbayes.threads = 1, width = 150)

# `units` are the regions and the populations of each. Pools have `individuals` and `reads`.
shapes <- list(
  small = list(loci = 10, alleles = 8, units = c(2, 3), individuals = 25),
  many_populations = list(loci = 10, alleles = 8, units = c(10, 30), individuals = 20),
  many_loci = list(loci = 6e4, alleles = 2, units = c(2, 2), individuals = 10),
  deep_pools = list(loci = 3000, alleles = 2, units = c(3, 4), individuals = 100, reads = 500),
  half_missing = list(loci = 5000, alleles = 2, units = c(4, 5), individuals = 10, missing = 0.5)
)
asked <- commandArgs(trailingOnly = TRUE)
patience <- 15

# Loci x individuals, as in "0/1", with an inbreeding coefficient of 0.1.
draw_calls <- function(frequencies, shape) {
  rows <- matrix(seq_len(nrow(frequencies)), shape$loci)
  rows <- c(rows[, rep(seq_len(ncol(rows)), each = shape$individuals)])
  below <- (frequencies %*% upper.tri(diag(shape$alleles), diag = TRUE))[rows, -shape$alleles]
  draw <- function() rowSums(cbind(stats::runif(length(rows)) > below))
  first <- draw()
  second <- ifelse(stats::runif(length(rows)) < 0.1, first, draw())
  genotypes <- outer(seq_len(shape$alleles) - 1, seq_len(shape$alleles) - 1, paste, sep = "/")
  calls <- genotypes[cbind(first, second) + 1]
  matrix(replace(calls, stats::runif(length(rows)) < shape$missing %||% 0, "./."), shape$loci)
}

# Loci x pools, as in a sync file.
draw_reads <- function(frequencies, shape) {
  copies <- draw_multinomial(2 * shape$individuals, frequencies)
  reads <- draw_multinomial(shape$reads, copies / rowSums(copies))
  matrix(paste(reads[, 1], reads[, 2], "0:0:0:0", sep = ":"), shape$loci)
}

# Writes the shape's file. Returns its `sites` and the `arguments` that read it.
write_study <- function(shape, file) {
  frequencies <- model_frequencies(shape$loci, shape$units, c(0.05, 0.03),
                                   if (shape$alleles > 2) 0.1 else 0.3,
                                   rep(1 / shape$alleles, shape$alleles))
  region <- rep(seq_len(shape$units[1]), each = shape$units[2])
  sites <- data.frame(region = paste0("r", region), population = paste0("p", seq_along(region)),
                      x = region + stats::runif(length(region)), y = stats::runif(length(region)))
  places <- data.frame(`#CHROM` = sort(rep_len(1:10, shape$loci)),
                       POS = 5000L * seq_len(shape$loci), check.names = FALSE)
  if (is.null(shape$reads)) {
    cells <- draw_calls(frequencies, shape)
    map <- data.frame(individual = paste0("i", seq_len(ncol(cells))),
                      sites[rep(seq_along(region), each = shape$individuals), ])
    others <- paste(strrep("C", seq_len(shape$alleles - 1)), collapse = ",")
    fields <- list(ID = ".", REF = "A", ALT = others, QUAL = ".", FILTER = "PASS", INFO = ".",
                   FORMAT = "GT")
    writeLines("##fileformat=VCFv4.2", file)
  } else {
    cells <- draw_reads(frequencies, shape)
    map <- sites[c(2, 1, 3, 4)]
    fields <- list(ref = "A")
    names(places) <- c("#chr", "pos")
  }
  colnames(cells) <- map[[1]]
  data.table::fwrite(cbind(places, fields, cells), file, sep = "\t", append = TRUE,
                     col.names = TRUE, quote = FALSE)
  pools <- if (!is.null(shape$reads)) list(pool_size = shape$individuals)
  list(sites = sites, arguments = c(list(populations = map, strata = ~ region / population), pools))
}

draw <- function(plot) {
  withr::local_pdf(NULL)
  print(plot)
}
show <- function(x) utils::capture.output(print(x))

steps <- alist(
  x <- do.call(read_alleles, c(file, arguments)), show(x), table <- as.data.frame(x),
  allele_counts(table, ~ region / population), x[-1, -1],
  write_alleles(x, output, "vcf"), as_genind(x), as_genlight(x), as_hierfstat(x),
  check <- check_data(x), draw(plot(check)),
  filter_data(x, locus_missing = 0.6, maf = 0.02),
  population_diversity(x), weir_cockerham(x), test_differentiation(x),
  pairs <- pairwise_fst(x), draw(plot(pairs)), window_fst(x, 1e6),
  fit <- fit_fst(x), show(fit), draw(plot(fit)),
  fit_fst(do.call(allele_files, c(file, arguments[-2])), ~ region / population),
  gene_flow(fit), population_fst(fit), pp_check(fit),
  compare_strata(x, ~ region / population, ~population),
  loci <- locus_fst(fit), draw(plot(loci)), locus_association(fit, sites[c("population", "y")]),
  groups <- fit_partition(x), show(groups), draw(plot(groups)), best_partition(groups),
  top_partitions(groups), partition_draws(groups), coassignment(groups), group_counts(groups),
  group_probability(groups), divergence(groups), locus_support(groups),
  isolation_by_distance(x), near <- x[seq_len(min(nrow(sites), 60)), ],
  links <- fit_migration(near), draw(plot(links)),
  islands <- fit_migration(near, model = "islands"),
  compare_migration(links, islands), model <- as_process_model(links, size = 1000),
  stationary_moments(model), simulate(model, nsim = min(nrow(x$loci), 1000)),
  simulate_theta(model, tolerance = 0.05), simulate_trajectories(model, 100),
  island_sweep(units[1], units[2], 10^(2:4), 1:100 / 1000, 1:100 / 1e4, 1e-4),
  write_report(fit, output)
)
names(steps) <- sub(".* <- ", "", vapply(steps, deparse1, ""))
names(steps) <- sub("do.call\\((\\w+), [^)]*\\)\\)", "\\1()", names(steps))
names(steps) <- sub("^(\\w+)\\(.{25,}", "\\1(...)", names(steps))
# These only put a model's numbers together, and take no data.
constructors <- c("island_model", "island_migration", "migration_model", "stepping_stone",
                  "k_allele_mutation", "stepwise_mutation")

# NA where the package refuses these data, or the step needs the result of one that did not end.
# Infinite past `patience` seconds, or four times that for the report. Other errors stop the run.
time_step <- function(step, envir) {
  gc()
  started <- proc.time()
  spent <- function() sum((proc.time() - started)[1:2])
  limit <- if (rlang::is_call(step, "write_report")) 4 * patience else patience
  setTimeLimit(cpu = limit, transient = TRUE)
  on.exit(setTimeLimit())
  tryCatch({
    suppressMessages(suppressWarnings(eval(step, envir), "fstbayes_warning"))
    spent()
  }, error = function(error) {
    refused <- inherits(error, c("fstbayes_error_input", "fstbayes_error_limit"))
    if (spent() >= limit) Inf else if (refused) NA else stop(error)
  })
}

time_shape <- function(shape) {
  set.seed(1)
  file <- withr::local_tempfile()
  study <- list2env(c(write_study(shape, file), list(
    file = file, output = withr::local_tempfile(), units = shape$units
  )))
  lacking <- character()
  vapply(steps, function(step) {
    seconds <- if (any(all.vars(step) %in% lacking)) NA else time_step(step, study)
    if (!is.finite(seconds) && rlang::is_call(step, "<-")) {
      lacking <<- c(lacking, as.character(step[[2]]))
    }
    seconds
  }, 0)
}

if (sys.nframe() == 0) {
  untimed <- setdiff(getNamespaceExports("fstbayes"), c(unlist(lapply(steps, all.names)),
                                                        constructors))
  verdict(paste("Exported functions without a timing", toString(untimed)), length(untimed),
          at_most = 0)
  invisible(lapply(c("adegenet", "future", "htmltools", "knitr", "posterior"), loadNamespace))
  draw(plot(weir_cockerham(gtrunchier, ~locality))) # loads ggplot2
  seconds <- vapply(shapes[if (length(asked)) asked else TRUE], time_shape, numeric(length(steps)))
  print(knitr::kable(seconds, digits = 2))
  analyses <- seconds[!startsWith(rownames(seconds), "write_report"), , drop = FALSE]
  for (cell in order(-analyses)[1:3]) {
    verdict(paste("Seconds of", rownames(analyses)[row(analyses)[cell]], "on",
                  colnames(analyses)[col(analyses)[cell]]), analyses[cell], at_most = patience)
  }
}
