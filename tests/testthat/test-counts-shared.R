# The tables, genotypes and names of data that were read stay in the core's memory.

snps <- random_genotypes(1, 1:2, loci = 40, half_calls = FALSE)
snp_file <- plink_files(snps)
plain_copy <- function(x) unserialize(serialize(x, NULL, version = 2))

test_that("saved data are plain R vectors, and give the same results", {
  saved <- serialize(read_quietly(snp_file), NULL)
  expect_length(grepRaw("fstbayes", saved), 0)
  expect_counts_of(unserialize(saved), snps)
  expect_identical(unserialize(saved), read_quietly(snp_file))
  for (analyse in list(pairwise_fst, population_diversity, function(x) x[1:2, 3:20])) {
    expect_identical(analyse(unserialize(saved)), analyse(read_quietly(snp_file)))
  }
})

test_that("a change reaches the core, and leaves the original as it was", {
  x <- read_quietly(snp_file)
  original <- plain_copy(x)
  changed <- x
  changed$counts[1, 1:2] <- c(400L, 0L)
  changed$loci$locus[2] <- "renamed"
  changed$alleles[1] <- ""
  changed$calls$bits[1] <- !changed$calls$bits[1]
  expect_identical(x, original)
  expect_identical(changed$loci$locus[1:3], replace(snps$loci[1:3], 2, "renamed"))
  expect_identical(changed$alleles[1:2], c("", original$alleles[2]))

  # With no other reference, R writes in place.
  x <- read_quietly(snp_file)
  x$counts[1, 1:2] <- c(400L, 0L)
  x$alleles[1] <- ""
  expect_identical(x$alleles[1:2], changed$alleles[1:2])
  expect_identical(pairwise_fst(x), pairwise_fst(plain_copy(changed)))
  expect_false(identical(pairwise_fst(x), pairwise_fst(original)))
  x$counts[1, 1] <- NA
  expect_error(pairwise_fst(x), "must not be edited", class = "fstbayes_error")
})

test_that("names read one at a time, across collections of garbage, are those read at once", {
  x <- read_quietly(snp_file)
  names <- x$loci$locus
  rm(x)
  some <- c(names[[7]], names[[40]])
  gc()
  expect_identical(some, snps$loci[c(7, 40)])
  expect_identical(match(snps$loci, names), 1:40)
  expect_identical(sort(names, method = "radix"), sort(snps$loci, method = "radix"))
})
