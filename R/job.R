# R owns the wait for Rust's threads, so Ctrl-C acts within one poll (0.1 s).

# `job` is what a Rust function that starts a job returned; the value is the job's result.
# `serve()` is called between polls, for a job that needs something of R.
await_job <- function(job, label, call = caller_env(), serve = function() NULL) {
  job <- from_rust(job, call)
  on.exit(rs_release(job))
  bar <- NULL
  polls <- 0
  repeat {
    state <- from_rust(rs_poll(job), call)
    if (state$done) {
      return(state$value)
    }
    # A bar takes some milliseconds to make, and a short job would never show it.
    polls <- polls + 1
    if (polls >= 5) {
      bar <- bar %||% cli::cli_progress_bar(label, total = 1000)
      cli::cli_progress_update(set = floor(999 * state$fraction), id = bar)
    }
    serve()
    Sys.sleep(0) # R looks for an interrupt here
  }
}
