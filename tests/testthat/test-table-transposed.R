listing_of <- function(data) {
  data.frame(
    `Sample Name` = paste0("ind", seq_len(nrow(data$first))), data$labels,
    Marker = rep(colnames(data$first), each = nrow(data$first)),
    `Allele 1` = c(data$first), `Allele 2` = c(data$second), check.names = FALSE
  )
}

test_that("genotypes listed by individual and locus are genotypes, not counts", {
  withr::local_seed(1)
  data <- small_genotypes()
  expected <- allele_counts(genotype_table(data))
  listing <- listing_of(data)
  labels <- listing[setdiff(names(listing), c("Allele 1", "Allele 2"))]
  shuffled <- listing[sample(which(!is.na(listing$`Allele 1`))), ]
  tables <- list(
    listing, shuffled, cbind(listing, `Height 1` = stats::runif(nrow(listing))),
    cbind(labels, genotype = paste0(listing$`Allele 1`, "/", listing$`Allele 2`)),
    rbind(cbind(labels, allele = listing$`Allele 1`), cbind(labels, allele = listing$`Allele 2`))
  )
  for (table in tables) {
    expect_same_counts(allele_counts(table), expected)
  }
  expect_identical(allele_counts(tables[[3]])$set_aside$name, "Height 1")
  expect_same_counts(allele_counts(listing, ~population), allele_counts(expected, ~population))
  expect_refusal(allele_counts(listing[c(1, seq_len(nrow(listing))), ]), "repeats row 1")
  names(listing)[1] <- "cat"
  expect_refusal(allele_counts(listing), "genotypes or counts")
  expect_same_counts(allele_counts(listing, individual = "cat"), expected)
})

test_that("counts headed like gene copies stay counts, or are asked about", {
  table <- data.frame(
    population = rep(c("a", "b"), each = 2), snp = c("x", "y"), allele1 = 1:4, allele2 = 9:6
  )
  expected <- rbind(c(1, 9, 2, 8), c(3, 7, 4, 6))
  expect_equal(allele_counts(table)$counts, expected)
  names(table)[1] <- "sample"
  expect_equal(allele_counts(table, ~sample)$counts, expected)
  expect_equal(allele_counts(table, layout = "wide")$counts, expected)
  expect_refusal(allele_counts(table), "genotypes or counts")
})

test_that("loci in rows and individuals in columns are joined to a map by name", {
  withr::local_seed(2)
  data <- small_genotypes(alleles = 0:1)
  expected <- allele_counts(genotype_table(data, missing = "./."))
  map <- data.frame(id = paste0("ind", seq_len(nrow(data$first))), data$labels)
  for (calls in list(data$first + data$second, paste0(data$first, "/", data$second))) {
    calls <- t(matrix(calls, nrow(map), dimnames = list(map$id, NULL)))
    table <- data.frame(snp = colnames(data$first), ref = "A", calls[, sample(nrow(map))])
    expect_same_counts(allele_counts(table, populations = map), expected)
  }
  table$pos <- 100 * seq_len(nrow(table))
  expect_identical(allele_counts(table, populations = map)$loci$position, table$pos)
  expect_warning(allele_counts(table, populations = map[-5, ]), "ind5")
})
