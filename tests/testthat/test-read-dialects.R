# Forms in which programs and people write the same genotypes. Each is read right or refused.

snps <- random_genotypes(5, 1:2, loci = 8, half_calls = FALSE)
snp_table <- function(codes, ...) {
  calls <- coded_calls(snps, codes)
  colnames(calls) <- snps$loci
  data.frame(id = snps$individuals, pop = snps$population, calls, ...)
}
quietly <- function(...) suppressMessages(allele_counts(...))
as_advised <- function(table) read_as_advised(quietly, list(table))

test_that("words and marks for a failed call are missing, at once or as the error advises", {
  for (word in c("None", "not called", "No Amplification", "<NA>", "\u2014", "Unknown", "*/*")) {
    expect_counts_of(quietly(snp_table(c("A/A", "A/C", "C/C", word))), snps)
  }
  expect_error(quietly(snp_table(c("AA", "AG", "GG", "MD"))), 'missing = "MD"')
  expect_counts_of(as_advised(snp_table(c("AA", "AG", "GG", "MD"))), snps)
  for (code in c(3, 99)) {
    expect_counts_of(as_advised(snp_table(c(0, 1, 2, code))), snps)
  }
})

test_that("brackets round a genotype are no part of its alleles", {
  counts <- quietly(snp_table(c("[A/A]", "[A/C]", "[C/C]", "")))
  expect_counts_of(counts, snps)
  expect_setequal(counts$alleles, c("A", "C"))
})

test_that("a day and month in every row are not a locus", {
  expect_counts_of(as_advised(snp_table(c("1/1", "1/2", "2/2", NA), collected = "12/05")), snps)
})

test_that("counts of genotypes are not taken for counts of alleles", {
  wide <- data.frame(pop = c("a", "b"), locus = "x", 5:6, 3:4, 1:2)
  headings <- list(c("AA", "Aa", "aa"), c("n_11", "n_12", "n_22"), c("hom1", "het", "hom2"))
  for (genotypes in headings) {
    names(wide)[3:5] <- genotypes
    expect_refusal(allele_counts(wide), "seems to count the genotypes")
    expect_identical(allele_counts(wide, columns = genotypes)$loci$alleles, 3L)
  }
  long <- data.frame(pop = rep(c("a", "b"), each = 3), locus = "x", allele = c("A/A", "A/G", "G/G"),
                     count = 1:6)
  expect_refusal(allele_counts(long), "seems to count the genotypes")
  long$allele <- c("AA", "AG", "GG")
  expect_identical(allele_counts(long)$loci$alleles, 3L)
})

test_that("a row for each locus needs no heading over the loci, if the map names the columns", {
  calls <- t(coded_calls(snps, c("0/0", "0/1", "1/1", "./.")))
  dimnames(calls) <- list(snps$loci, snps$individuals)
  path <- tempfile(fileext = ".csv")
  utils::write.csv(calls, path)
  expect_counts_of(read_quietly(path, map_of(snps)), snps)
  expect_counts_of(quietly(calls, populations = map_of(snps)), snps)
  placed <- quietly(data.frame(CHROM = 1, POS = 100 * 1:8, calls), populations = map_of(snps))
  expect_counts_of(placed, snps)
  expect_identical(placed$loci$position, 100 * 1:8)
})

test_that("PLINK's exports are read right or refused", {
  path <- ped_files(snps)
  calls <- coded_calls(snps, c("0 0", "0 1", "1 1", "9 9"))
  writeLines(paste_rows(snps$population, snps$individuals, "0 0 0 -9", calls), path)
  expect_refusal(read_alleles(path), "whether 0 is an allele")
  expect_counts_of(read_quietly(path, missing = c(NA, 9)), snps)

  raw <- function(headings, dosages) {
    file_of(c(paste("FID IID PAT MAT SEX PHENOTYPE", paste(headings, collapse = " ")),
              paste_rows(snps$population, snps$individuals, "0 0 0 -9", dosages)), "x.raw")
  }
  dosages <- dosages_of(snps, NA)
  expect_counts_of(read_quietly(raw(paste0(snps$loci, "_C"), dosages)), snps)
  with_dominance <- raw(c("x_C", "x_HET"), cbind(dosages[, 1], dosages[, 1] %% 2))
  expect_error(read_alleles(with_dominance), "columns of dominance", class = "fstbayes_error_file")
})

test_that("a map's sexes are not its populations", {
  vcf <- file_of(vcf_lines(snps))
  sexes <- rep_len(1:2, length(snps$individuals))
  maps <- list(
    paste(snps$population, snps$individuals, 0, 0, sexes, -9),
    paste(snps$individuals, c("M", "F")[sexes], snps$population),
    c("Sample,Origin,Sex", paste(snps$individuals, snps$population, sexes, sep = ","))
  )
  for (map in maps) {
    expect_counts_of(read_quietly(vcf, file_of(map)), snps)
  }
})

test_that("a call without DP or AD has no reads if its likelihoods or its NR and NV are zeros", {
  dialects <- list(
    "GT:PL" = c("0/0:0,9,90", "0/1:30,0,40", "1/1:90,9,0", "0/0:0,0,0"),
    "GT:GL" = c("0/0:0,-0.9,-9", "0/1:-3,0,-4", "1/1:-9,-0.9,0", "0/0:0.0,-0.0,0.0"),
    "GT:GL:NR:NV" = paste0(c("0/0", "0/1", "1/1", "0/0"), ":-1,-1,-1:",
                           c("5:0", "5:2", "0:5", "0:0"))
  )
  for (format in names(dialects)) {
    calls <- coded_calls(snps, dialects[[format]])
    records <- paste_rows(1, 1:8, snps$loci, "A\tC\t.\t.\t.", format, t(calls), sep = "\t")
    path <- file_of(c(vcf_lines(snps)[1:2], records))
    expect_counts_of(read_quietly(path, map_of(snps)), snps)
    expect_equal(sum(read_quietly(path, map_of(snps), min_depth = 0)$counts), 2 * length(calls))
  }
})

test_that("an empty matrix of dosages is refused", {
  expect_error(read_alleles(file_of(""), format = "dosages"), "no individuals",
               class = "fstbayes_error_file")
})
