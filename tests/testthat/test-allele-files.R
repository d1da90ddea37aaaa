chromosome_files <- function(envir = parent.frame()) {
  withr::local_seed(1)
  folder <- withr::local_tempdir(.local_envir = envir)
  vapply(1:3, function(chromosome) {
    snps <- simulate_hierarchy(400, c(2, 3), c(0.1, 0.05), keep = function(minor, total) minor > 2)
    triallelic <- as.data.frame(simulate_hierarchy(3, c(2, 3), c(0.1, 0.05), 0.1, rep(1 / 3, 3)))
    triallelic$locus <- paste0("t", triallelic$locus)
    table <- rbind(as.data.frame(snps), triallelic)
    table$locus <- paste0("chr", chromosome, "_", table$locus)
    file <- file.path(folder, paste0("chr", chromosome, ".csv"))
    utils::write.csv(table, file, row.names = FALSE)
    file
  }, "")
}

local_workers <- function(envir = parent.frame()) {
  previous <- future::plan(future::multisession, workers = 2)
  withr::defer(future::plan(previous), envir)
}

test_that("files on workers give the posterior of all their loci", {
  skip_if_not_installed("future")
  files <- chromosome_files()
  strata <- ~ level1 / level2
  whole <- fit_fst(do.call(rbind, lapply(files, utils::read.csv)), strata, seed = 1)
  in_turn <- fit_fst(allele_files(files), strata, seed = 1)
  expect_identical(in_turn$loci, whole$loci)
  expect_equal(in_turn$moments$estimate, whole$moments$estimate)
  expect_lt(max(abs(monte_carlo_gaps(in_turn, whole, setdiff(whole$variables, "gst")))), 4)

  skip_on_cran()
  local_workers()
  expect_identical(fit_fst(allele_files(rev(files)), strata, seed = 1)$draws, in_turn$draws)
})

test_that("a worker that dies gives an error", {
  skip_if_not_installed("future")
  skip_on_cran()
  shards <- file_shards(allele_files(chromosome_files()), ~ level1 / level2, NULL)
  local_workers()
  die <- function(counts, threads) {
    if (startsWith(counts$loci$locus[1], "chr2")) tools::pskill(Sys.getpid(), tools::SIGKILL)
  }
  environment(die) <- baseenv()
  expect_error(
    suppressWarnings(map_files(shards, die, list(), NULL)),
    class = "fstbayes_error_worker"
  )
})

test_that("a bad file is named", {
  skip_if_not_installed("future")
  files <- chromosome_files()
  expect_refusal(allele_files(files[c(1, 1)]), "twice")
  table <- utils::read.csv(files[2])
  utils::write.csv(table[table$level1 == 1, ], files[2], row.names = FALSE)
  expect_refusal(fit_fst(allele_files(files), ~ level1 / level2), "same populations")
  moved <- transform(table, level1 = replace(level1, level1 == 2 & level2 == 3, 3))
  utils::write.csv(moved, files[2], row.names = FALSE)
  expect_refusal(fit_fst(allele_files(files), ~ level1 / level2), '"2/3" and "3/3"')
  utils::write.csv(transform(table, count = -count), files[2], row.names = FALSE)
  expect_error(fit_fst(allele_files(files), ~ level1 / level2), "chr2", class = "fstbayes_error")
})

test_that("a file without a variable locus adds nothing", {
  skip_if_not_installed("future")
  files <- chromosome_files()[1:2]
  table <- utils::read.csv(files[2])
  utils::write.csv(transform(table[!duplicated(table[1:3]), ], allele = 1, count = 20), files[2],
                   row.names = FALSE)
  fit <- function(files) fit_fst(allele_files(files), ~ level1 / level2, seed = 1)
  expect_equal(fit(files)$moments, fit(files[1])$moments)
})

test_that("files of unlike sizes and samples give the interval of all their loci", {
  skip_if_not_installed("future")
  skip_on_cran()
  withr::local_seed(1)
  folder <- withr::local_tempdir()
  write_part <- function(name, loci, individuals) {
    table <- as.data.frame(simulate_groups(1:4, 0.05, loci, individuals = individuals))
    table$locus <- paste0(name, table$locus)
    utils::write.csv(table, file.path(folder, paste0(name, ".csv")), row.names = FALSE)
    table
  }
  parts <- Map(write_part, letters[1:7], c(15000, rep(400, 6)), c(3, rep(30, 6)))
  theta_of <- function(x) {
    summary(fit_fst(x, ~population, seed = 1)) |> subset(variable == "theta[population]")
  }
  whole <- theta_of(do.call(rbind, unname(parts)))
  files <- theta_of(allele_files(list.files(folder, full.names = TRUE)))
  expect_equal(files$sd / whole$sd, 1, tolerance = 0.15)
  expect_lt(abs(files$mean - whole$mean), 0.3 * whole$sd)
})

test_that("sites of three alleles are treated alike in files and in memory, and when compared", {
  skip_if_not_installed("future")
  skip_on_cran()
  withr::local_seed(1)
  folder <- withr::local_tempdir()
  files <- vapply(1:2, function(number) {
    sites <- lapply(2:3, function(alleles) {
      table <- as.data.frame(simulate_groups(1:2, 0.05, c(2600, 260)[alleles - 1], alleles, 9))
      transform(table, locus = paste(number, alleles, locus))
    })
    file <- file.path(folder, paste0(number, ".csv"))
    utils::write.csv(do.call(rbind, sites), file, row.names = FALSE)
    file
  }, "")
  whole <- fit_fst(do.call(rbind, lapply(files, utils::read.csv)), seed = 1)
  expect_identical(whole$loci[["collapsed"]], 520L)
  expect_identical(fit_fst(allele_files(files), seed = 1)$loci, whole$loci)
  sampled <- whole
  sampled$loci[["collapsed"]] <- 0L
  expect_refusal(compare_strata(whole, sampled), "differ in their method")
})
