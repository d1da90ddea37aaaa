# Tables that look like another kind of table. Each is read right, at once or as the error advises,
# or is refused with its cause.

snps <- random_genotypes(6, 1:2, loci = 12, sizes = c(20, 20), half_calls = FALSE)
repeats <- random_genotypes(7, c(120, 122, 124, 128), loci = 3, sizes = c(20, 20),
                            half_calls = FALSE)
quietly <- function(...) suppressMessages(allele_counts(...))
as_advised <- function(table, ...) read_as_advised(quietly, list(table, ...))
sorted_counts <- function(x) sort(c(x$counts))

# A column for each gene copy.
copy_columns <- function(data, marks) {
  columns <- matrix(aperm(data$calls, c(1, 3, 2)), length(data$individuals))
  colnames(columns) <- paste0(rep(data$loci, each = 2), marks)
  columns
}

# A row for each population at each locus.
ref_and_alt <- withr::with_seed(1, data.frame(
  pop = rep(c("a", "b"), each = 12), locus = paste0("L", 1:12), ref = sample(1:39, 24, TRUE)
))
ref_and_alt$alt <- 40 - ref_and_alt$ref
by_allele <- with(ref_and_alt, data.frame(
  locus = locus[1:12], allele = rep(c("A", "G"), each = 12),
  north = c(ref[1:12], alt[1:12]), south = c(ref[13:24], alt[13:24])
))

test_that("genotypes whose headings share a stem are not a population's counts", {
  dosages <- dosages_of(snps, NA)
  for (stem in list("SNP_", "chr1:", c("S1_", "S2_"))) {
    colnames(dosages) <- paste0(rep(stem, each = 12 / length(stem)), 1000 * 1:12)
    table <- data.frame(Sample = snps$individuals, dosages, check.names = FALSE)
    expected <- quietly(cbind(table, pop = snps$population))
    expect_identical(nrow(expected$loci), 12L)
    expect_identical(quietly(table, populations = map_of(snps))$counts, expected$counts)
    expect_identical(quietly(table, populations = map_of(snps), individual = "Sample")$counts,
                     expected$counts)
    expect_identical(quietly(cbind(Origin = paste0("bay", snps$population), table))$counts,
                     expected$counts)
    rownames(dosages) <- snps$individuals
    expect_identical(quietly(dosages, populations = map_of(snps))$counts, expected$counts)
  }
  for (marks in list(c(".1", ".2"), c("_a", "_b"))) {
    table <- data.frame(id = repeats$individuals, copy_columns(repeats, marks))
    expect_counts_of(quietly(table, populations = map_of(repeats)), repeats)
  }
  packed <- 1000 * repeats$calls[, , 1] + repeats$calls[, , 2]
  colnames(packed) <- paste0("Ots_", 1:3)
  expect_counts_of(quietly(data.frame(id = repeats$individuals, packed),
                           populations = map_of(repeats)), repeats)
})

test_that("counts stay counts whatever heads their populations", {
  counts <- data.frame(Sample = c("a", "b"), x.A = c(61, 20), x.G = c(19, 55), y.C = 9:8, y.T = 0:1)
  expect_equal(sum(quietly(counts)$counts), sum(counts[-1]))
  expect_equal(sum(as_advised(cbind(counts, Region = "north"))$counts), sum(counts[-1]))
})

test_that("a total, a size or a fact beside wide counts is neither an allele nor a population", {
  added <- list(bp = 1000 * 1:12, Sum = 40, N_CHR = 40, Elevation_m = rep(c(300, 1200), each = 12),
                start = 500 * 1:12)
  for (name in names(added)) {
    expect_identical(as_advised(cbind(ref_and_alt, added[name]))$counts,
                     quietly(ref_and_alt)$counts)
  }
  uneven <- transform(ref_and_alt, alt = alt + 1:24)
  expect_identical(as_advised(transform(uneven, both = ref + alt))$counts, quietly(uneven)$counts)
  expected <- quietly(by_allele)$counts
  expect_identical(as_advised(transform(by_allele, Overall = north + south))$counts, expected)
  expect_identical(as_advised(cbind(by_allele, size = 120:143))$counts, expected)
  expect_refusal(allele_counts(ref_and_alt, columns = character()), "one or more names")
})

test_that("rows of totals and of failed calls are not alleles", {
  for (label in c("N", "0", "Total", "Sum")) {
    rows <- data.frame(locus = unique(by_allele$locus), allele = label, north = 40, south = 40)
    expect_identical(as_advised(rbind(by_allele, rows))$counts, quietly(by_allele)$counts)
  }
  blood <- data.frame(pop = rep(1:2, each = 2), locus = "MN", allele = c("M", "N"), count = 1:4)
  expect_identical(quietly(blood)$alleles, c("M", "N"))
})

test_that("two spellings of an allele are one, unless a sample has both", {
  long <- data.frame(pop = rep(1:2, each = 2), locus = "x", count = 1:4)
  alleles_of <- function(...) length(quietly(cbind(long, allele = c(...)))$alleles)
  expect_identical(alleles_of("098", "100", "98", "100"), 2L)
  expect_identical(alleles_of("a", "g", "A", "G"), 2L)
  expect_identical(alleles_of("A", "a", "A", "a"), 2L)
})

test_that("a long table's totals and sample sizes are not passed over", {
  long <- with(ref_and_alt, data.frame(pop, locus, allele = "A", count = ref, total = 40))
  expect_identical(sorted_counts(quietly(long)), sorted_counts(quietly(ref_and_alt)))
  minor <- transform(long, allele = ifelse(count < 20, "A", "G"), count = pmin(count, 40 - count))
  expect_refusal(allele_counts(minor), "must be the sum of the counts")
  shares <- with(long, data.frame(pop, locus, allele, AF = count / 40, N = 40))
  expect_refusal(allele_counts(shares), "whether N counts an allele")
})

test_that("further strands and empty columns of alleles leave the ploidy alone", {
  listing <- function(data, ...) {
    data.frame(Sample = data$individuals, Marker = rep(data$loci, each = 40), ...,
               check.names = FALSE)
  }
  strand <- function(name, labels) {
    calls <- lapply(1:2, function(copy) labels[snps$calls[, , copy]])
    rlang::set_names(calls, paste0("Allele", 1:2, " - ", name))
  }
  report <- listing(snps, strand("Forward", c("C", "T")), strand("AB", c("A", "B")))
  expect_counts_of(quietly(report, populations = map_of(snps)), snps)

  sizes <- listing(repeats, `Allele 1` = c(repeats$calls[, , 1]),
                   `Allele 2` = c(repeats$calls[, , 2]), `Allele 3` = NA)
  expect_identical(quietly(sizes, populations = map_of(repeats))$ploidy, 2L)
  sizes$`Allele 2`[which(sizes$`Allele 1` == sizes$`Allele 2`)[-1]] <- NA
  sizes$`Allele 3`[which(!is.na(sizes$`Allele 2`))[1]] <- 130
  expect_refusal(allele_counts(sizes, populations = map_of(repeats)), "a single allele")
})

test_that("nines that are in no heterozygote are not an allele", {
  columns <- copy_columns(snps, c("a", "b"))
  columns[1:3, ] <- NA
  coded <- function(code) {
    data.frame(id = snps$individuals, pop = match(snps$population, unique(snps$population)),
               replace(columns, is.na(columns), code))
  }
  expected <- quietly(coded(NA))$counts
  expect_identical(as_advised(coded(9))$counts, expected)
  path <- file_of(do.call(paste, coded(999)), "x.str")
  expect_identical(read_as_advised(read_quietly, list(path))$counts, expected)
})

test_that("a year, a coordinate or an altitude is not STRUCTURE's first locus", {
  population <- rep(1:2, each = 20)
  for (facts in list(cbind(2018 + 1:40 %% 2, 2020), cbind(c(512300, 530100)[population], 4100200),
                     cbind(c(300, 140)[population], c(1, 2)[population]))) {
    lines <- paste_rows(repeats$individuals, population, facts,
                        replace(copy_columns(repeats, 1:2), is.na(copy_columns(repeats, 1:2)), -9))
    expect_refusal(read_alleles(file_of(lines, "x.str")), "Column 3 may be a locus")
    expect_counts_of(read_quietly(file_of(lines, "x.str"), extra_columns = 2), repeats)
  }
})

test_that("bare dosages are not BayPass's counts, nor a DArT report's two rows one", {
  path <- file_of(paste_rows(dosages_of(snps, 9)), "x.lfmm")
  expect_error(read_alleles(path), "only dosages", class = "fstbayes_error")
  cells <- do.call(rbind, strsplit(dart_lines(snps, 2), ","))
  lines <- paste_rows(cells[, -col(cells)[cells == "SNP"]], sep = ",")
  expect_error(read_alleles(file_of(lines, "x.csv"), map_of(snps)), "come in pairs",
               class = "fstbayes_error")
})

test_that("a table with two rows for an individual is read as the error advises", {
  copies <- matrix(aperm(repeats$calls, c(3, 1, 2)), 80, dimnames = list(NULL, repeats$loci))
  table <- data.frame(id = rep(repeats$individuals, each = 2),
                      pop = rep(repeats$population, each = 2), copies)
  expect_refusal(allele_counts(table), "with tabs")
  path <- tempfile()
  utils::write.table(table, path, sep = "\t", quote = FALSE, row.names = FALSE)
  expect_counts_of(read_quietly(path, format = "structure"), repeats)
})
