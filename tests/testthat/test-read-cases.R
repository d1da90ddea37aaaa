# Files that were once misread, and tables with columns that are not loci.

test_that("one data set in many forms gives its figures, or advice that leads to them", {
  expected <- utils::read.csv(shared_file("cases/files/expected.csv"))
  path_of <- function(name) if (nzchar(name)) shared_file("cases/files", name)
  for (row in split(expected, seq_len(nrow(expected)))) {
    arguments <- list(path_of(row$file), path_of(row$map))
    arguments$pool_size <- if (!is.na(row$pool_size)) row$pool_size
    counts <- suppressWarnings(read_as_advised(read_quietly, arguments, row$outcome != "read"))
    expect_equal(c(nrow(counts$strata), nrow(counts$loci), sum(counts$counts)),
                 c(row$populations, row$loci, row$copies_or_reads), label = row$file)
    expect_identical(counts$pool_size, if (startsWith(row$file, "pools")) rep(40, 4))
  }
})

test_that("DArT's real reports give their known figures", {
  read <- function(...) do.call(read_quietly, as.list(shared_file("formats/dart", c(...))))
  figures <- function(x) c(nrow(x$individuals), nrow(x$strata), nrow(x$loci), sum(x$counts))
  snps <- read("testset_SNPs_2Row.csv.gz", "testset_metadata.csv.gz")
  expect_equal(figures(snps), c(250, 30, 255, 111764))
  expect_equal(sum(snps$counts) / 2 - sum(snps$genotypes$homozygotes), 405)
  expect_named(population_columns(snps), c("population", "lat", "lon"))
  bands <- read("testset_SilicoDArT.csv.gz", "testset_metadata_silicodart.csv.gz")
  expect_equal(figures(bands), c(218, 29, 255, 53406))
  expect_equal(sum(bands$counts[, bands$alleles == "present"]), 17491)
})

added_columns <- function(rows) {
  some <- function(...) sample(c(...), rows, TRUE)
  days <- as.Date("2019-01-01") + sample(900, rows)
  list(
    Observer = some("Ana Ruiz", "B. Chen", NA), Status = some("ok", "re-run", "A/B test"),
    Collected = format(days), Caught = format(days, "%d/%m/%Y"), Seen = format(days, "%m/%d/%y"),
    Extracted = format(days, "%d-%b"), Stamp = format(days, "%Y%m%d"), Day = format(days, "%m/%d"),
    Season = some("2018/19", "2019/20"), Cohort = some(2018:2021), Survey = rep(2020, rows),
    Time = some("09:30", "12:45", "14:05"), X = round(stats::runif(rows, 4e5, 5e5), 1),
    UTM_N = sample(5400000:5500000, rows), PC1 = round(stats::rnorm(rows), 3),
    Height = sample(100:2500, rows), Tube = 7100 + seq_len(rows), Batch = some(1:3),
    Morph = some(0:1), Stage = some(0:2), Nation = some("CA", "GB", "AT"), Kind = some("M", "F"),
    Well = some("A1", "B12", "H7"), Plate2 = some(1:2), Code = some("12-3", "7-11", "30-2")
  )
}

test_that("a table with columns of notes, dates, coordinates or codes is read right or refused", {
  skip_on_cran()
  withr::local_seed(1)
  repeats <- small_genotypes(loci = 8)
  snps <- small_genotypes(0:1, loci = 8)
  paired <- cbind(repeats$first, repeats$second)[, c(rbind(1:8, 9:16))]
  colnames(paired) <- paste0(colnames(paired), c("_1", "_2"))
  tables <- list(
    genotype_table(repeats), genotype_table(repeats, function(a, b) 1000 * a + b, 0),
    genotype_table(small_genotypes(c(18:21, 35), loci = 8), function(a, b) 100 * a + b),
    genotype_table(snps, `+`), genotype_table(small_genotypes(c("A", "G"), loci = 8), paste0),
    data.frame(repeats$labels, paired)
  )
  wrong <- NULL
  for (table in tables) {
    expected <- allele_counts(table)
    extras <- added_columns(nrow(table))
    chosen <- c(names(extras), replicate(2, sample(names(extras), 3), simplify = FALSE))
    for (names in chosen) {
      after <- sample(c(0, 2, ncol(table)), 1)
      wider <- list2DF(append(as.list(table), extras[names], after))
      counts <- try(read_as_advised(allele_counts, list(wider)), silent = TRUE)
      fields <- c("strata", "loci", "counts")
      if (!identical(counts[fields], expected[fields])) {
        wrong <- c(wrong, paste(toString(names), "after", after, "with", table[1, 3]))
      }
    }
  }
  expect_null(wrong)
})

test_that("no word or code for a failed call becomes an allele", {
  withr::local_seed(2)
  snps <- small_genotypes(c("A", "G"))
  repeats <- small_genotypes()
  tables <- list(
    function(word) genotype_table(snps, missing = word),
    function(word) genotype_table(snps, function(a, b) paste(a, b, sep = ":"), word),
    function(word) genotype_table(snps, paste0, word),
    function(word) genotype_table(repeats, missing = word),
    function(word) genotype_table(repeats, function(a, b) 1000 * a + b, word)
  )
  words <- c("No Call", "Bad", "NTC", "XX", "U", "n.d.", "repeat?", "x/x", "NC", "*")
  wrong <- NULL
  for (table_with in tables) {
    expected <- allele_counts(table_with(NA))["counts"]
    for (word in words) {
      counts <- try(read_as_advised(allele_counts, list(table_with(word))), silent = TRUE)
      if (!identical(counts["counts"], expected)) {
        wrong <- c(wrong, paste(word, "among", table_with(NA)[1, 3]))
      }
    }
  }
  expect_null(wrong)
  expect_same_counts(read_as_advised(allele_counts, list(tables[[4]]("999/999"))),
                     allele_counts(tables[[4]](NA)))
})

# The core's tests try every cut in every format.
test_that("a compressed file that was cut gives an error of files", {
  data <- random_genotypes(1, 1:2, sizes = c(3, 3))
  map <- map_of(data)
  files <- list(
    file_of(genotype_table_lines(data), "x.csv.gz"), file_of(vcf_lines(data), "x.vcf.gz"),
    file_of(unlist(bgzip_bytes(vcf_lines(data))), "x.vcf.bgz"),
    file_of(genepop_lines(data), "x.gz"),
    file_of(unlist(bgzip_bytes(bcf_bytes(data))), "x.bcf")
  )
  for (path in files) {
    bytes <- readBin(path, "raw", file.size(path))
    read <- function(bytes) read_quietly(file_of(bytes), if (!grepl("csv|x.gz", path)) map)
    expect_counts_of(read(bytes), data)
    cuts <- c(1, 2, length(bytes) %/% 2, length(bytes) - c(28, 8, 1))
    refused <- vapply(cuts, function(kept) {
      inherits(tryCatch(read(bytes[seq_len(kept)]), error = identity), "fstbayes_error_file")
    }, TRUE)
    expect_true(all(refused), label = basename(path))
  }
})

test_that("a file cut within its last allele is refused", {
  data <- random_genotypes(1, c(120, 122, 124), half_calls = FALSE)
  data$calls[24, 5, ] <- 124
  for (lines in list(genotype_table_lines(data), genalex_lines(data), structure_lines(data))) {
    expect_counts_of(read_quietly(file_of(lines, last = FALSE)), data)
    for (lost in 1:2) {
      cut <- replace(lines, length(lines), sub(paste0(".{", lost, "}$"), "", lines[length(lines)]))
      expect_fault(read_quietly(file_of(cut, last = FALSE)), length(lines), "cut off")
    }
  }
})

test_that("a map has an encoding of its own", {
  saved <- function(lines, to) {
    file_of(iconv(paste0(lines, "\n", collapse = ""), "UTF-8", to, toRaw = TRUE)[[1]])
  }
  lines <- c("id,pop,a", "x,Ald\u00e9r,1/2", "y,Birch\u00a0Creek,1/1", "z,Birch Creek,2/2")
  data <- saved(lines, "windows-1252")
  map <- c("population,region", "Ald\u00e9r,\u00cele", "Birch Creek,Mainland")
  read <- function(to, ...) read_quietly(data, saved(map, to), encoding = "windows-1252", ...)
  expect_identical(read("windows-1252")$strata$population, c("Birch Creek", "Ald\u00e9r"))
  expect_refusal(read("UTF-8"), "map_encoding", "fstbayes_error_file")
  expect_identical(read("UTF-8", map_encoding = "UTF-8"), read("windows-1252"))
  expect_identical(read("UTF-16"), read("windows-1252"))
})

test_that("accents survive the C locale", {
  skip_on_os("windows")
  unmarked <- function(text) rawToChar(charToRaw(text))
  path <- file_of(c("id,pop,a", "x,Ald\u00e9r,1/2", "y,Birch,1/1"), "\u00e9t\u00e9.csv")
  map <- stats::setNames(c("1", "2"), c(unmarked("Ald\u00e9r"), "Birch"))
  counts <- withr::with_locale(c(LC_CTYPE = "C"), read_quietly(unmarked(path), map))
  expect_identical(counts$strata$population, c("Ald\u00e9r", "Birch"))
})

test_that("the audit shows how a table and a VCF were read", {
  expect_snapshot(read_quietly(example_file("snails.vcf"), example_file("snails-map.csv")))
  table <- data.frame(
    sample = c("a1", "a2", "b1", "b2"), site = c("a", "a", "b", "b"), lat = c(50.25, 50.5, 51, 51),
    snp1 = c("A:G", "No Call", "G:G", "A:G"), snp2 = c("C:C", "C:T", "?", "T:T")
  )
  expect_snapshot(allele_counts(table))
})
