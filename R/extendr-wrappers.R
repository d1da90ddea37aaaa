rs_available_cores <- function() .Call(wrap__rs_available_cores)

rs_poll <- function(job) .Call(wrap__rs_poll, job)

rs_release <- function(handle) .Call(wrap__rs_release, handle)

rs_natural_order <- function(labels) .Call(wrap__rs_natural_order, labels)

rs_number_rows <- function(columns) .Call(wrap__rs_number_rows, columns)

rs_sum_by_locus <- function(object) .Call(wrap__rs_sum_by_locus, object)

rs_read_map <- function(settings) .Call(wrap__rs_read_map, settings)

rs_has_two_readings <- function(settings) .Call(wrap__rs_has_two_readings, settings)

rs_recognise <- function(settings) .Call(wrap__rs_recognise, settings)

rs_open_files <- function(settings) .Call(wrap__rs_open_files, settings)

rs_count_files <- function(files, settings) .Call(wrap__rs_count_files, files, settings)

rs_clean_labels <- function(texts) .Call(wrap__rs_clean_labels, texts)

rs_numbers_in <- function(labels) .Call(wrap__rs_numbers_in, labels)

rs_heading_kinds <- function(headings) .Call(wrap__rs_heading_kinds, headings)

rs_write_calls <- function(object, settings) .Call(wrap__rs_write_calls, object, settings)

rs_allele_numbers <- function(object) .Call(wrap__rs_allele_numbers, object)

rs_fit_fst <- function(object, settings) .Call(wrap__rs_fit_fst, object, settings)

rs_shard_reply <- function(object, settings) .Call(wrap__rs_shard_reply, object, settings)

rs_collapse <- function(object, settings) .Call(wrap__rs_collapse, object, settings)

rs_fit_units <- function(object, settings) .Call(wrap__rs_fit_units, object, settings)

rs_compare_strata <- function(fits, settings) .Call(wrap__rs_compare_strata, fits, settings)

rs_predictive_check <- function(object, settings) .Call(wrap__rs_predictive_check, object, settings)

rs_places_in_names <- function(names) .Call(wrap__rs_places_in_names, names)

rs_polyploids <- function(object, settings) .Call(wrap__rs_polyploids, object, settings)

rs_partition_fit <- function(counts, settings) .Call(wrap__rs_partition_fit, counts, settings)

rs_partition_gst <- function(counts, settings) .Call(wrap__rs_partition_gst, counts, settings)

rs_partition_divergence <- function(counts, settings) .Call(wrap__rs_partition_divergence, counts, settings)

rs_partition_locus_support <- function(counts, settings) .Call(wrap__rs_partition_locus_support, counts, settings)

rs_mutation <- function(model) .Call(wrap__rs_mutation, model)

rs_island_sweep <- function(sweep) .Call(wrap__rs_island_sweep, sweep)

rs_stationary_moments <- function(settings) .Call(wrap__rs_stationary_moments, settings)

rs_sample_loci <- function(settings) .Call(wrap__rs_sample_loci, settings)

rs_trajectories <- function(settings) .Call(wrap__rs_trajectories, settings)

rs_simulate_theta <- function(settings) .Call(wrap__rs_simulate_theta, settings)

rs_fit_migration <- function(object, settings) .Call(wrap__rs_fit_migration, object, settings)

rs_summarise_logs <- function(logs, settings) .Call(wrap__rs_summarise_logs, logs, settings)

rs_errors_of_sums <- function(settings) .Call(wrap__rs_errors_of_sums, settings)

rs_regress_on_distance <- function(object, settings) .Call(wrap__rs_regress_on_distance, object, settings)

rs_find_outliers <- function(object, settings) .Call(wrap__rs_find_outliers, object, settings)

rs_associate <- function(object, settings) .Call(wrap__rs_associate, object, settings)

rs_new_relay <- function() .Call(wrap__rs_new_relay)

rs_take_request <- function(relay) .Call(wrap__rs_take_request, relay)

rs_give_replies <- function(relay, replies) .Call(wrap__rs_give_replies, relay, replies)

rs_compare_pairs <- function(object, settings) .Call(wrap__rs_compare_pairs, object, settings)

rs_window_estimates <- function(object, settings) .Call(wrap__rs_window_estimates, object, settings)

rs_population_diversity <- function(object, settings) .Call(wrap__rs_population_diversity, object, settings)

rs_locus_diversity <- function(object, settings) .Call(wrap__rs_locus_diversity, object, settings)

rs_test_differentiation <- function(object, settings) .Call(wrap__rs_test_differentiation, object, settings)

rs_check_data <- function(object, settings) .Call(wrap__rs_check_data, object, settings)

rs_measure_loci <- function(object, settings) .Call(wrap__rs_measure_loci, object, settings)

rs_measure_individuals <- function(object, settings) .Call(wrap__rs_measure_individuals, object, settings)

rs_retally <- function(object, settings) .Call(wrap__rs_retally, object, settings)

rs_unpack_calls <- function(object, settings) .Call(wrap__rs_unpack_calls, object, settings)

rs_weir_cockerham <- function(object, settings) .Call(wrap__rs_weir_cockerham, object, settings)
