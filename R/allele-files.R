#' Genome-wide data in several files, analysed where the files are
#'
#' Describes files that hold different loci of the same individuals, such as one VCF for each
#' chromosome, without reading them. [fit_fst()] then reads and evaluates each file on a worker of
#' your [future::plan()], and only sums come back. So no process holds more than one file's counts.
#'
#' @details
#' The posterior is that of [read_alleles()] on all the files. A thirtieth or so of the counts
#' travel too, to start the search, as do those of any loci that the sampler must take. Every file
#' must have data for every population. A worker that fails or dies gives an error, never a result
#' from part of the genome.
#'
#' Workers need fstbayes and must see the files under the same paths. A fit visits each file three
#' or four times. A worker keeps the counts that it has read in its temporary folder, so lasting
#' workers are much quicker than ones started for each visit. Each uses the cores that
#' [future::availableCores()] grants it, or at most the `threads` of `fit_fst()`.
#'
#' On a Slurm cluster, ask for several tasks (`sbatch --ntasks=22 --cpus-per-task=4`) and start a
#' lasting worker in each:
#'
#' ```r
#' workers <- parallelly::makeClusterPSOCK(
#'   rep("localhost", as.integer(Sys.getenv("SLURM_NTASKS"))),
#'   rscript = c("srun", "--exact", "--ntasks=1", "Rscript"), master = Sys.info()[["nodename"]]
#' )
#' future::plan(future::cluster, workers = workers)
#' fit <- fit_fst(allele_files(sprintf("chr%d.vcf.gz", 1:22), "samples.csv"), ~ region/population)
#' ```
#'
#' That plan has not been run on a cluster; the tests use worker processes on one machine.
#'
#' @param files Paths of the files, or the stems of PLINK's.
#' @param populations,... Arguments of [read_alleles()], the same for every file.
#' @return An object of class `allele_files`, for [fit_fst()]. The fit keeps no counts.
#' @examplesIf requireNamespace("future", quietly = TRUE)
#' # Two files of 40 loci each
#' files <- c(tempfile(fileext = ".csv"), tempfile(fileext = ".csv"))
#' loci <- split(unique(hgdp$locus)[1:80], 1:2)
#' write.csv(hgdp[hgdp$locus %in% loci[[1]], ], files[1], row.names = FALSE)
#' write.csv(hgdp[hgdp$locus %in% loci[[2]], ], files[2], row.names = FALSE)
#'
#' # Without a plan, they are read one at a time in this process.
#' fit_fst(allele_files(files), ~ region / population, model = "beta", seed = 1)
#' unlink(files)
#' @export
allele_files <- function(files, populations = NULL, ...) {
  rlang::check_installed("future", "to analyse files on workers.")
  files <- normalizePath(find_files(files, environment()))
  if (is_path(populations)) {
    populations <- normalizePath(populations, mustWork = FALSE)
  }
  arguments <- list(populations = populations, ...)
  structure(list(format = 1L, files = files, arguments = arguments), class = "allele_files")
}

#' @export
print.allele_files <- function(x, ...) {
  start_print(...)
  writeLines(c("Files of loci, to be read by fit_fst():", paste0("  ", x$files)))
  invisible(x)
}

# The core runs here, and each of its requests goes to every file's worker.
fit_files <- function(x, strata, choices, control, threads, call) {
  shards <- file_shards(x, strata, threads %||% getOption("fstbayes.threads"))
  outline <- common_outline(map_files(shards, outline_of, list(), call), shards, call)
  relay <- rs_new_relay()
  on.exit(rs_release(relay))
  serve <- function() {
    request <- from_rust(rs_take_request(relay))
    if (!is.null(request)) {
      arguments <- list(request = request, choices = choices, outline = outline)
      from_rust(rs_give_replies(relay, map_files(shards, reply_of, arguments, call)))
    }
  }
  settings <- c(engine_settings(outline, choices), control, relay = relay)
  found <- await_job(rs_fit_fst(outline, settings), "Fitting", call, serve)
  new_fst_fit(found, outline, choices, control)
}

# Shards that workers open. The order is fixed, so that it does not change a result.
file_shards <- function(x, strata, threads) {
  if (rlang::is_formula(strata)) {
    environment(strata) <- emptyenv() # or the caller's variables would travel with it
  }
  fit <- basename(tempfile(paste0("fstbayes", Sys.getpid())))
  shard <- function(file, number) {
    list(file = file, arguments = x$arguments, strata = strata, threads = threads,
         cache = c(fit, number))
  }
  files <- x$files[natural_order(x$files)]
  unname(Map(shard, files, seq_along(files)))
}

# `work(counts, threads, ...)` for each file's counts.
map_files <- function(shards, work, arguments, call) {
  start <- function(shard) {
    task <- list(shard = shard, work = work, arguments = arguments)
    globals <- list(run = work_on_file, task = task)
    future::future(quote(do.call(run, task, quote = TRUE)), substitute = FALSE, globals = globals)
  }
  withCallingHandlers(
    future::value(lapply(shards, start)),
    FutureError = function(failure) {
      lines <- c("A worker failed, so there is no result.", x = "{conditionMessage(failure)}")
      abort_fstbayes(lines, "worker", call)
    }
  )
}

# Runs on a worker.
work_on_file <- function(shard, work, arguments) {
  threads <- resolve_threads(min(future::availableCores(), shard$threads))
  name_file <- function(cause) {
    rlang::abort(
      cli::format_inline("{.file {shard$file}} could not be used."), class(cause)[1:2],
      parent = cause, call = NULL
    )
  }
  withCallingHandlers(
    do.call(work, c(list(open_file(shard, threads), threads), arguments), quote = TRUE),
    fstbayes_error = name_file
  )
}

# Reads a file's counts, or this worker's copy of them. The copies of earlier fits are removed.
open_file <- function(shard, threads) {
  folder <- file.path(tempdir(), "fstbayes-shards")
  copy <- file.path(folder, shard$cache[1], shard$cache[2])
  if (file.exists(copy)) {
    return(readRDS(copy))
  }
  unlink(setdiff(list.dirs(folder, recursive = FALSE), dirname(copy)), recursive = TRUE)
  arguments <- utils::modifyList(list(threads = threads, strata = shard$strata), shard$arguments)
  counts <- do.call(read_alleles, c(list(shard$file), arguments), quote = TRUE)
  counts <- counts_only(allele_counts(counts, shard$strata))
  dir.create(dirname(copy), showWarnings = FALSE, recursive = TRUE)
  saveRDS(counts, copy, compress = FALSE)
  counts
}

# What the core must know of counts apart from their loci, and those loci's `Census`.
outline_of <- function(counts, threads) {
  alleles <- counts$loci$alleles
  census <- c(length(alleles), sum(alleles == 2), sum(alleles > 2))
  c(unclass(counts)[c("strata", "ploidy", "pool_size")], list(loci = list(), census = census))
}

common_outline <- function(outlines, shards, call) {
  outline <- outlines[[1]]
  other <- Position(function(own) !identical(own$strata, outline$strata), outlines)
  if (!is.na(other)) {
    paths <- unlist(lapply(outlines[c(1, other)], function(own) {
      do.call(paste, c(unname(as.list(own$strata)), sep = "/"))
    }))
    paths <- setdiff(paths, paths[duplicated(paths)])
    abort_fstbayes(c(
      "Every file must have data for the same populations, under the same strata.",
      x = "Of {.file {shards[[1]]$file}} and {.file {shards[[other]]$file}}, only one has
           {.val {if (length(paths)) paths else names(outline$strata)}}."
    ), call = call)
  }
  if (nrow(outline$strata) < 2) {
    abort_fstbayes("At least two populations are needed, and the files have one.", call = call)
  }
  ploidy <- unique(vapply(outlines, `[[`, 0L, "ploidy"))
  outline$ploidy <- if (length(ploidy) == 1) ploidy else NA_integer_
  outline$census <- rowSums(vapply(outlines, `[[`, numeric(3), "census"))
  outline
}

reply_of <- function(counts, threads, request, choices, outline) {
  settings <- c(engine_settings(outline, choices), locus_settings(counts, choices, NULL))
  settings <- c(settings, outline["census"], list(request = request, threads = threads))
  job <- rs_shard_reply(counts, settings)
  await_job(job, "Fitting", NULL)
}
