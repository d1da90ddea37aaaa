# Fuzzes each parser with libFuzzer, which needs a C++ compiler. A parser passes if it neither
# crashes nor hangs.
#
#   Rscript validation/fuzz.R [CPU seconds for each parser, default 600] [parsers, default all]
#
# The parsers take turns, and each turn is added to validation/fuzz/target/tally.txt, so a run can
# be stopped and taken up again, or shared among processes. With 0 seconds it only prints the tally.
# Delete a parser's lines when its logic changes. The corpus and any failing input are kept beside
# the tally. Each input is written to a file, so set TMPDIR to a folder in memory, such as /dev/shm.

source("bench/tools.R")
source("tests/testthat/helper-formats.R")
source("tests/testthat/helper-genomic.R")

snps <- random_genotypes(1, 1:2, loci = 3, sizes = c(3, 2), half_calls = FALSE)
repeats <- random_genotypes(2, c(91, 120, 124), loci = 3, sizes = c(3, 2))
haploids <- random_genotypes(3, 1:3, ploidy = 1, loci = 3, sizes = c(3, 2))
bytes_of <- function(path) readBin(path, "raw", file.size(path))
joined <- function(path, own, endings) {
  part <- function(ending) c(bytes_of(sub(paste0(own, "$"), ending, path)), as.raw(0x1e))
  c(unlist(lapply(endings, part)), bytes_of(path))
}

seeds <- list(
  vcf = list(
    vcf_lines(snps), vcf_lines(random_genotypes(4, ploidy = 3, sizes = 4), "|", depth = TRUE),
    gsub("([01])/([01])", "\\1,\\2", sub("\tGT\t", "\tAD\t", vcf_lines(snps))),
    unlist(bgzip_bytes(vcf_lines(snps), 150)), bytes_of(file_of(vcf_lines(snps), "data.gz"))
  ),
  structure = list(
    structure_lines(repeats), structure_lines(repeats, 0, one_row = TRUE),
    structure_lines(repeats, header = FALSE, extra = 1), structure_lines(snps, header = FALSE),
    append(structure_lines(snps), c("1 1 -9", "-1 0.5 2"), 1)
  ),
  genepop = list(genepop_lines(repeats, 3), genepop_lines(haploids, 2, "POP north", TRUE)),
  arlequin = list(arlequin_lines(repeats), c(
    sub("STANDARD", "DNA", arlequin_lines(haploids, separator = "NONE")), "[[HaplotypeDefinition]]",
    "HaplList={", "h1 ACN", "}", "[[Structure]]", "Group={\"p1\"}", "Group={\"p2\"}"
  ), append(arlequin_lines(snps), c("RecessiveData=1", "RecessiveAllele=1", "Frequency=ABS"), 3)),
  fstat = list(fstat_lines(repeats, 3), fstat_lines(haploids, 1, FALSE)),
  plink = list(joined(plink_files(snps, c(1, 23, "MT"), c(1, 2, 0, 1, 2)), "bed", c("fam", "bim"))),
  frq.strat = list(frq_strat_lines(snps)),
  bayescan = list(bayescan_lines(repeats), c("[loci]=1", "[populations]=1", "[pop]=1", "1 9 4")),
  baypass = list(baypass_lines(snps)),
  treemix = list(treemix_lines(snps)),
  baps = list(baps_lines(repeats)),
  bcf = list(bcf_bytes(snps), bcf_bytes(haploids)),
  ped = list(joined(ped_files(snps), "ped", "map")),
  `012` = list(joined(vcftools_files(snps), "012", c("012.indv", "012.pos"))),
  dosages = list(paste_rows(snps$individuals, snps$population, dosages_of(snps, -9))),
  fasta = list(fasta_lines(haploids)),
  sync = list(sync_lines(snps)),
  poolfstat = list(c("40 40\x1e1 5 A G", "1 9 C T", "2 4 G T\x1e", baypass_lines(snps))),
  dart = list(dart_lines(snps, 1), dart_lines(snps, 2)),
  stacks = list(stacks_lines(snps)),
  genalex = list(genalex_lines(repeats), genalex_lines(haploids, sep = "\t")),
  table = list(
    genotype_table_lines(repeats), counts_table_lines(snps, ";"),
    gsub("/", "", genotype_table_lines(repeats)),
    c("sample,pop,marker,allele 1,allele 2",
      paste0(1:4, c(",a,", ",b,"), rep(1:2, each = 4), ",120,", c(120, 124, 124, 120))),
    c("pop,x.1,x.2,y.A,y.G", "a,1,2,3,4", "b,2,,0,1"), c("snp,pos,ind01,ind02", "a,1,AG,GG"),
    c("id pop ploidy s1 s2", "x a 2 0 1", "y b 4 2 3"), c("pop,locus,count,total", "a,x,1,3")
  ),
  map = list(
    paste(snps$individuals, snps$population),
    c("#id,region,population", paste(snps$individuals, "north", snps$population, sep = ","))
  )
)
seeds$recognise <- unlist(seeds, recursive = FALSE)

as_bytes <- function(seed) {
  if (is.raw(seed)) seed else charToRaw(paste0(seed, "\n", collapse = ""))
}

target <- "validation/fuzz/target"
tally_file <- file.path(target, "tally.txt")

build_fuzzer <- function() {
  coverage <- c("level=4", "inline-8bit-counters", "pc-table", "trace-compares")
  flags <- c("-Cpasses=sancov-module", paste0("-Cllvm-args=-sanitizer-coverage-", coverage))
  # Naming the target keeps the flags off the build scripts.
  host <- sub("host: ", "", grep("^host", system2("rustc", "-vV", stdout = TRUE), value = TRUE))
  arguments <- c(
    "build --release --quiet --manifest-path validation/fuzz/Cargo.toml --target", host,
    "--target-dir", target
  )
  withr::local_envvar(RUSTFLAGS = paste(flags, collapse = " "))
  stopifnot(system2("cargo", arguments) == 0)
  # A copy, so that another build does not change a run that is under way.
  copy <- tempfile("fuzzer")
  file.copy(file.path(target, host, "release", "fstbayes-fuzz"), copy)
  copy
}

# A turn lasts so many `seconds`, of which only the CPU time is counted.
fuzz <- function(parser, fuzzer, seconds) {
  corpus <- file.path(target, "corpus", parser)
  dir.create(corpus, recursive = TRUE, showWarnings = FALSE)
  options <- as.raw(c(if (parser == "sync") 128 else 0, 0, 0))
  for (seed in seq_along(seeds[[parser]])) {
    writeBin(c(options, as_bytes(seeds[[parser]][[seed]])), file.path(corpus, paste0("seed", seed)))
  }
  withr::local_envvar(FUZZ_FORMAT = parser, FUZZ_FOLDER = tempdir())
  settings <- c(
    max_total_time = seconds, timeout = 300, max_len = 4096, rss_limit_mb = 1000,
    print_final_stats = 1, artifact_prefix = paste0(corpus, "-")
  )
  arguments <- c(corpus, paste0("-", names(settings), "=", settings))
  spent <- system.time(
    log <- suppressWarnings(system2(fuzzer, arguments, stdout = TRUE, stderr = TRUE))
  )
  failed <- !is.null(attr(log, "status"))
  if (failed) writeLines(grep("panicked|ERROR|written to", log, value = TRUE))
  runs <- sum(as.integer(sub(".*: *", "", grep("number_of_executed_units", log, value = TRUE))))
  cat(sprintf("%s %.1f %d %d\n", parser, sum(spent[4:5]), runs, failed), file = tally_file,
      append = TRUE)
}

tally_of <- function(parsers) {
  columns <- list(parser = "", seconds = 0, inputs = 0, failures = 0)
  turns <- if (file.exists(tally_file)) scan(tally_file, columns, quiet = TRUE) else columns
  sums <- lapply(turns[-1], tapply, factor(turns$parser, parsers), sum, default = 0)
  data.frame(sums, row.names = parsers)
}

arguments <- commandArgs(trailingOnly = TRUE)
seconds <- as.numeric(c(arguments, 600)[1])
parsers <- if (length(arguments) > 1) arguments[-1] else names(seeds)
delayedAssign("fuzzer", build_fuzzer())
repeat {
  tally <- tally_of(parsers)
  due <- tally[tally$seconds < seconds & !tally$failures, ]
  if (!nrow(due)) break
  turn <- min(300, ceiling(seconds - min(due$seconds)) + 5)
  fuzz(rownames(due)[which.min(due$seconds)], fuzzer, turn)
}
for (parser in parsers) {
  verdict(paste0(parser, ", CPU seconds of fuzzing"), tally[parser, "seconds"], at_least = 600)
  what <- sprintf("%s, failures in %.0f inputs", parser, tally[parser, "inputs"])
  verdict(what, tally[parser, "failures"], at_most = 0)
}
