# fst beside Weir and Cockerham's estimate on every real data set, and beside the truth for
# dominant markers and pools.
library(fstbayes)
source("bench/tools.R")
source("tests/testthat/helper-draws.R")
source("tests/testthat/helper-differentiation.R")
set.seed(1)

formats <- utils::read.csv(shared_file("formats", "expected.csv"))
tables <- c("protea_repens.csv", "sunflower_snps.csv.gz", "poplar/poplar.bed")
files <- c(file.path("formats", formats$file[formats$populations > 1]), file.path("data", tables))
read <- function(file, ...) {
  force(file)
  function() read_alleles(shared_file(file), ...)
}
map <- function(file, columns) utils::read.csv(shared_file("formats", file))[c("id", columns)]
sets <- c(lapply(rlang::set_names(files[!grepl("vcf", files)], basename), read), list(
  hgdp = function() hgdp,
  gtrunchier = function() gtrunchier,
  whitepine = read("data/whitepine_genotypes.txt", strata = ~population, ignore = "family"),
  anoles = read(grep("vcf", files, value = TRUE), map("vcf/punctatus_n46_meta.csv", "population")),
  dart = read("formats/dart/testset_SNPs_2Row.csv.gz", map("dart/testset_metadata.csv.gz", "pop")),
  silico = read("formats/dart/testset_SilicoDArT.csv.gz",
                map("dart/testset_metadata_silicodart.csv.gz", "pop"))
))
for (name in names(sets)) {
  counts <- suppressWarnings(sets[[name]]())
  seconds <- sum(system.time(fit <- fit_fst(counts, seed = 1))[1:2])
  rows <- summary(fit)[match(c("fst", "theta_II_star"), fit$variables), ]
  moments <- weir_cockerham(counts, replicates = 0)
  moments <- moments$estimate[moments$variable == "theta_II_star"]
  label <- sprintf("%s (fst %.4f, moments %.4f, theta %.4f, %s, %.1f s)", name, rows$mean[1],
                   moments, rows$mean[2], fit$method, seconds)
  verdict(paste0(label, ": gap over the larger of 5% and half an SD"),
          abs(rows$mean[1] - moments) / max(0.05 * abs(moments), rows$sd[1] / 2), at_most = 1)
}

for (theta in c(0.02, 0.1, 0.3)) {
  frequencies <- unit_frequencies(20000, 2, 0, rep(theta, 8), root_weight = 0.5)
  for (kind in c("dominant", "reads")) {
    counts <- sample_diploids(frequencies, 1, 20, 0, kind)
    means <- coef(fit_fst(counts, ~population, inbreeding = 0, ess = 100))
    for (variable in c("fst", "theta_II_star")) {
      verdict(sprintf("%s, theta %g: relative error of %s", kind, theta, variable),
              means[[variable]] / theta - 1, -0.05, 0.05)
    }
  }
}
