# Run by scripts/tarball in src/rust, after `cargo vendor`. Trims the crates of what no build
# reads, and lists their authors and licences in inst/AUTHORS.
describe_crate <- function(crate) {
  manifest <- paste(readLines(file.path(crate, "Cargo.toml"), encoding = "UTF-8"), collapse = "\n")
  package <- sub("(?s).*?\\[package\\](.*?)(\n\\[[a-z].*|$)", "\\1", manifest, perl = TRUE)
  field <- function(name) {
    value <- regmatches(package, regexpr(paste0("\n", name, ' = (\\[[^]]*|"[^"]*")'), package))
    values <- unlist(regmatches(value, gregexpr('"[^"]*"', value)))
    toString(trimws(gsub('"|<[^>]*>', "", values)))
  }
  authors <- if (nzchar(field("authors"))) field("authors") else "its developers"
  sprintf("%s %s (%s): %s", field("name"), field("version"), field("license"), authors)
}

crates <- list.dirs("vendor", recursive = FALSE)
writeLines(
  c("The Rust crates that fstbayes is built with, their licences and their authors.", "",
    vapply(crates, describe_crate, "")),
  "../../inst/AUTHORS"
)

# A crate keeps its manifest, licences and sources, and its README if the sources include that.
unread_files <- function(crate) {
  files <- list.files(crate, recursive = TRUE, all.files = TRUE)
  sources <- endsWith(files, ".rs") & !grepl("^(tests|benches|examples|src/tests)/", files)
  code <- unlist(lapply(file.path(crate, files[sources]), readLines, warn = FALSE))
  readme <- any(grepl("include_str!.*README", code))
  kept <- sources | grepl("LICEN[CS]E|COPYING|COPYRIGHT|NOTICE|AUTHORS", toupper(files)) |
    files %in% c("Cargo.toml", ".cargo-checksum.json", if (readme) "README.md")
  file.path(crate, files[!kept])
}

unlink(unlist(lapply(crates, unread_files)))
for (file in file.path(crates, ".cargo-checksum.json")) {
  checksums <- readLines(file, warn = FALSE)
  writeLines(sub('"files":\\{[^}]*\\}', '"files":{}', checksums), file)
}
