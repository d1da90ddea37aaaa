page_of <- function(fit, ...) {
  testthat::skip_if_not_installed("htmltools")
  testthat::skip_if_not_installed("knitr")
  file <- withr::local_tempfile(fileext = ".html")
  paste(readLines(write_report(fit, file, ...), encoding = "UTF-8"), collapse = "\n")
}

# The table that the page's link saves under this name.
table_in <- function(page, name) {
  link <- sprintf('[^,"]*(?=" download="%s.csv")', name)
  encoded <- regmatches(page, regexpr(paste0("base64,\\K", link), page, perl = TRUE))
  digits <- match(strsplit(sub("=+$", "", encoded), "")[[1]], c(LETTERS, letters, 0:9, "+", "/"))
  bits <- c(outer(5:0, digits - 1, function(place, digit) digit %/% 2^place %% 2))
  bytes <- as.raw(2^(7:0) %*% matrix(bits[seq_len(length(bits) %/% 8 * 8)], 8))
  utils::read.csv(text = `Encoding<-`(rawToChar(bytes[-(1:3)]), "UTF-8"), encoding = "UTF-8")
}

test_that("a report has every part that applies, and its methods say what was run", {
  skip_on_cran()
  example <- function(name) system.file("extdata", name, package = "fstbayes")
  counts <- read_alleles(example("trout.vcf.gz"), example("trout-samples.csv"))
  counts <- filter_data(counts, individual_missing = 0.5, mac = 3)
  fit <- fit_fst(counts, ess = 100, seed = 7)
  withr::local_options(OutDec = ",")
  page <- expect_no_warning(page_of(fit, seed = 8))
  expect_no_match(page, "Left out")
  expect_no_match(page, '(src|href)="(?!data:|#)', perl = TRUE)
  expect_no_match(page, "[ >(]0,[0-9]")
  for (words in c(
    "removed 3 individuals (over 50% missing) and", "(minor-allele count below 3)",
    "in 77 individuals from 8 populations", "draws from seed 7;", ", from seed 8.",
    "Migration was fitted", "Genetics 163: 367-374",
    sprintf("F<sub>ST</sub> = %.4f", coef(fit)[["fst"]])
  )) {
    expect_match(page, words, fixed = TRUE)
  }
  outliers <- with(table_in(page, "loci"), locus[q_value < 0.1])
  expect_match(page, sprintf("without the %d outliers", length(outliers)))
  neutral <- fit_migration(counts[, !counts$loci$locus %in% outliers], seed = 8)
  expect_equal(max(table_in(page, "migration")$barrier), max(neutral$barriers))
  pairs <- table_in(page, "pairs")
  expect_equal(pairs$estimate, sort(pairwise_fst(fit)$estimate, decreasing = TRUE))
})

test_that("a part that does not apply is left out, with its reason and without its methods", {
  table <- small_counts()
  fit <- fit_fst(allele_counts(table, pool_size = 20), ess = 50, seed = 1)
  page <- page_of(fit, parts = "distance")
  expect_match(page, "Left out. The populations have no coordinates.", fixed = TRUE)
  expect_match(page, "Hivert et al. (2018)", fixed = TRUE)
  expect_no_match(page, "Rousset|Hudson")
})

test_that("a computation that fails costs only its part, and warnings lose their bullets", {
  failing <- function(study) abort_fstbayes(c("No peak.", i = "Try again."), "numerical")
  expect_warning(part <- run_part(list(title = "Scan", make = failing)),
                 class = "fstbayes_warning_report")
  expect_identical(part$reason, "No peak. Try again.")
})

test_that("labels stay text in the page and in its tables", {
  table <- small_counts()
  table$population <- paste0("=<script>%s{", table$population, "}\u00e9,\"")
  page <- page_of(fit_fst(table, ess = 50, seed = 1), title = "<b>", parts = "diversity")
  expect_no_match(page, "<script>|<b></h1>")
  expect_match(page, "=&lt;script&gt;%s{", fixed = TRUE)
  expect_setequal(table_in(page, "diversity")$population, paste0("'", table$population))
  expect_identical(as_cell_text(c("+1", "-a", "@b", "a-b")), c("'+1", "'-a", "'@b", "a-b"))
})

test_that("a table's figures line up, and no p-value is 0", {
  expect_identical(format_column(c(0.1234, -0.00001, NA), "mean"), c("0.123", "0.000", ""))
  expect_identical(format_column(c(0, 0.05), "p_value"), c("<0.0001", "0.0500"))
  expect_identical(format_column(c(12, 3456), "df"), c("12", "3,456"))
})

test_that("a saved fit can be reported, and bad arguments are refused", {
  fit <- readRDS(test_path("saved", "fstbayes_fst-1.rds"))$result
  expect_match(page_of(fit, parts = character()), "theta_II_star = 0.143")
  expect_refusal(page_of(fit, parts = "all"), "parts")
  places <- data.frame(population = population_names(fit), longitude = 1:4, latitude = 1:4)
  expect_refusal(page_of(fit, coordinates = places[-1, ]), population_names(fit)[1])
  expect_refusal(page_of(fit, coordinates = places, parts = "pairs"), "coordinates")
  expect_refusal(write_report(fit$counts, "a.html"), "fit_fst")
  expect_refusal(write_report(fit), "file")
  expect_error(write_report(fit, file.path(tempfile(), "a.html")), class = "fstbayes_error_file")
})
