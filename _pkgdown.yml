destination: .build/site
template:
  bootstrap: 5

reference:
  - title: A study in five calls
    desc: Most papers need only these.
    contents: [read_alleles, check_data, filter_data, fit_fst, write_report]
  - title: The usual tables
    contents:
      - population_diversity
      - test_differentiation
      - pairwise_fst
      - weir_cockerham
      - window_fst
  - title: More from a fit
    contents: [population_fst, pp_check, compare_strata, gene_flow]
  - title: Selected loci
    contents: [locus_fst, locus_association]
  - title: Which samples are one population?
    contents: [fit_partition, best_partition, coassignment, divergence]
  - title: Migration
    contents: [isolation_by_distance, fit_migration, compare_migration, as_process_model]
  - title: What a demography should produce
    contents:
      - starts_with("island_")
      - migration_model
      - stepping_stone
      - k_allele_mutation
      - stationary_moments
      - starts_with("simulate")
  - title: Other input and output, and data sets
    contents:
      - starts_with("allele_counts")
      - allele_files
      - write_alleles
      - has_keyword("datasets")
  - title: Summaries and plots of results
    contents:
      - estimates
      - starts_with("summary.")
      - starts_with("plot.")

# These two would ask CRAN about the package.
home:
  sidebar: false
news:
  cran_dates: false

articles:
  - title: Guides
    navbar: ~
    contents: [fstbayes, reading-data, differentiation, scan, partition, migration, questions]
  - title: Methods and evidence
    navbar: Methods and evidence
    contents: [models, articles/validation, articles/benchmarks]
