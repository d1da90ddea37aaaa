# Reading files: against vcfR and adegenet, in memory, and as the input grows. It needs plink2.

source("bench/tools.R")
source("bench/synthetic-vcf.R")
source("tests/testthat/helper-formats.R")
library(fstbayes)

# Ratios are of CPU seconds, with one thread.
cpu_of <- function(expression, times = 1) time_of({{ expression }}, times)[["cpu"]]

peak_mb <- function(path, map) {
  in_fresh_r(function(path, map) nrow(read_alleles(path, map, threads = 2)$loci), path, map)$peak_mb
}

synthetic <- function(snps, individuals, ending = ".vcf.gz") {
  path <- tempfile(fileext = ending)
  list(path = path, map = write_synthetic_vcf(path, snps, 20, individuals, missing = 0.02))
}

large <- synthetic(1e5, 25)
small <- synthetic(1e4, 25)
growth <- growth_of(function(vcf) read_alleles(vcf$path, vcf$map, threads = 1), small, large)
ours <- growth[["cpu"]]
verdict("VCF, 100,000 SNPs by 500 samples, CPU s", ours)
verdict("VCF, time for ten times the SNPs", growth[["ratio"]], at_most = 12)
vcfr <- in_fresh_r(function(path) {
  loadNamespace("vcfR")
  sum(system.time(vcfR::extract.gt(vcfR::read.vcfR(path, verbose = FALSE)))[1:2])
}, large$path)
verdict("VCF, times faster than vcfR", vcfr$value / ours, at_least = 10)
verdict("VCF, vcfR's peak MB", vcfr$peak_mb)
verdict("VCF, peak MB", peak_mb(large$path, large$map))

plink2 <- function(...) {
  stopifnot(system2("plink2", c(..., "--threads 1 --memory 2000"), stdout = FALSE) == 0)
}

# A PLINK set with the SNPs of `large` on each of so many chromosomes. Their names are not in order.
bed_of <- function(chromosomes) {
  stem <- tempfile()
  plink2("--vcf", large$path, "--make-bed --out", stem)
  bed <- readBin(paste0(stem, ".bed"), "raw", 3 + 1e5 * 125)
  writeBin(c(bed[1:3], rep(bed[-(1:3)], chromosomes)), paste0(stem, ".bed"))
  names <- withr::with_seed(1, sample(1e5 * chromosomes))
  chromosome <- rep(seq_len(chromosomes), each = 1e5)
  writeLines(sprintf("%d rs%d 0 %d A G", chromosome, names, 500L * 1:1e5), paste0(stem, ".bim"))
  stem
}
million <- bed_of(10)
to_pairs <- function(stem) pairwise_fst(read_alleles(stem, large$map, threads = 1), threads = 1)
growth <- growth_of(to_pairs, bed_of(1), million, 3)
verdict(".bed to all pairs, 1,000,000 SNPs by 500 samples, CPU s", growth[["cpu"]])
verdict(".bed to all pairs, time for ten times the SNPs", growth[["ratio"]], at_most = 12)

plink2("--bfile", million, "--export vcf bgz id-paste=iid --out", million)
genome <- list(path = paste0(million, ".vcf.gz"), map = large$map)
one <- time_of(read_alleles(genome$path, genome$map, threads = 1))
two <- time_of(read_alleles(genome$path, genome$map, threads = 2))
verdict("bgzip VCF, 1,000,000 SNPs by 500 samples, CPU s", one[["cpu"]])
verdict("bgzip VCF, speed on two threads over one", one[["elapsed"]] / two[["elapsed"]])
peak_of <- function(fits) {
  in_fresh_r(function(path, map, fits) {
    x <- read_alleles(path, map, threads = 2, keep_genotypes = TRUE)
    summary(if (fits) fit_fst(x, threads = 2) else x)
  }, genome$path, genome$map, fits)$peak_mb
}
gigabyte <- 1e9 / 2^20
verdict("bgzip VCF to the data's summary, peak MiB", peak_of(FALSE), at_most = gigabyte)
verdict("bgzip VCF to the fit's summary, peak MiB", peak_of(TRUE), at_most = gigabyte)

long_table <- function(loci) {
  table <- expand.grid(allele = c("A", "G"), locus = paste0("rs", seq_len(loci)),
                       population = paste0("p", 1:20), stringsAsFactors = FALSE)
  cbind(table, count = stats::rpois(nrow(table), 10))
}
growth <- growth_of(allele_counts, long_table(1e4), long_table(1e5), 3)
verdict("Data frame of 4 million counts, CPU s", growth[["cpu"]])
verdict("Data frame of counts, time for ten times the loci", growth[["ratio"]], at_most = 12)
genotype_frame <- function(loci) {
  calls <- matrix(sample(c("A/A", "A/G", "G/G"), 500 * loci, TRUE), 500)
  colnames(calls) <- paste0("rs", seq_len(loci))
  data.frame(population = 1:20, calls)
}
growth <- growth_of(allele_counts, genotype_frame(2e3), genotype_frame(2e4), 3)
verdict("Data frame of 500 by 20,000 genotypes, CPU s", growth[["cpu"]])
verdict("Data frame of genotypes, time for ten times the loci", growth[["ratio"]], at_most = 12)

# 500 individuals at 200 loci, repeated to make more loci.
genepop_file <- function(repeats) {
  data <- random_genotypes(1, 101:108, loci = 200, sizes = rep(25, 20), half_calls = FALSE)
  body <- genepop_lines(data, 3)[-(1:201)]
  body <- paste0(sub(",.*", ",", body), strrep(sub("^[^,]*,?", "", body), repeats))
  file_of(c("Title", paste0("loc", seq_len(200 * repeats)), body), "data.gen")
}

# Before adegenet is loaded, whose many objects slow R's garbage collector.
read <- function(path) read_alleles(path, threads = 1)
growth <- growth_of(read, genepop_file(10), genepop_file(100))
verdict("Genepop, 500 individuals by 20,000 loci, CPU s", growth[["cpu"]])
verdict("Genepop, time for ten times the loci", growth[["ratio"]], at_most = 12)

path <- genepop_file(5)
ours <- cpu_of(read_alleles(path, threads = 1), 3)
invisible(loadNamespace("adegenet"))
theirs <- cpu_of(suppressWarnings(adegenet::read.genepop(path, ncode = 3, quiet = TRUE)))
verdict("Genepop, 500 individuals by 1,000 loci, times faster than adegenet", theirs / ours, 10)
