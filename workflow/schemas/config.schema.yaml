# The structure of the config. causalshift.experiments.config_validation checks the names of
# methods, recipes, noises, mechanisms, sources, families and mixings against the registries.
$schema: "https://json-schema.org/draft/2020-12/schema"
type: object
additionalProperties: false
required:
  - scale
  - fmri_source
  - fmri_path
  - fmri_columns
  - motion_source
  - motion_epochs
  - h36m_path
  - h36m_server
  - h36m_md5
  - seeds
  - first_seed
  - scores
  - device
  - scales
  - datasets
  - experiments
  - figures
  - diagrams
  - results
  - own
  - external_methods
  - claims
  - trust_cases
properties:
  scale: { enum: [full, quick] }
  fmri_source: { type: string }
  fmri_path: { type: [string, "null"] }
  fmri_columns: { type: [array, "null"], items: { type: string } }
  motion_source: { type: string }
  motion_epochs: { type: [integer, "null"], minimum: 1 }
  h36m_path: { type: [string, "null"] }
  h36m_server: { type: string, pattern: "^https?://" }
  h36m_md5:
    type: object
    propertyNames: { enum: [S1, S5, S6, S7, S8, S9, S11] }
    additionalProperties: { type: string, pattern: "^[0-9a-f]{32}$" }
  seeds: { type: [integer, "null"], minimum: 1 }
  first_seed: { type: integer, minimum: 0 }
  scores: { enum: [fits, reference] }
  device: { enum: [auto, cpu, cuda] }
  results: { type: string, pattern: "^[^{}]*[^{}/]$" }
  own:
    type: object
    propertyNames: { type: string, pattern: "^[A-Za-z0-9_-]+$" }
    additionalProperties: { $ref: "#/$defs/own" }
  external_methods:
    type: object
    propertyNames: { type: string }
    additionalProperties: { $ref: "#/$defs/external_method" }
  claims:
    type: object
    additionalProperties: { $ref: "#/$defs/claim" }
  trust_cases:
    type: object
    propertyNames: { pattern: "^[a-z0-9_]+$" }
    additionalProperties:
      type: object
      additionalProperties: false
      required: [latents, options]
      properties:
        latents: { $ref: "#/$defs/count" }
        options: { $ref: "#/$defs/family_options" }
        shuffled: { type: boolean }
  scales:
    type: object
    propertyNames: { enum: [full, quick] }
    additionalProperties: { $ref: "#/$defs/scale" }
  datasets:
    type: object
    propertyNames: { pattern: "^[a-z0-9_]+$" }
    additionalProperties: { $ref: "#/$defs/dataset" }
  experiments:
    type: object
    propertyNames: { pattern: "^[a-z0-9_]+$" }
    additionalProperties: { $ref: "#/$defs/experiment" }
  figures:
    type: object
    propertyNames: { pattern: "^[a-z0-9_]+(/[a-z0-9_]+)?$" }
    additionalProperties: { $ref: "#/$defs/figure" }
  diagrams:
    type: object
    propertyNames: { pattern: "^[a-z0-9_]+(/[a-z0-9_]+)?$" }
    additionalProperties:
      type: object
      additionalProperties: false
      required: [plot, caption]
      properties:
        plot: { enum: [transitivity, masked, polynomial, non_gaussian] }
        caption: { type: string }

$defs:
  count: { type: integer, minimum: 1 }
  # Strings, so that YAML cannot convert the label 01 to 1, or NO to false.
  names: { type: array, uniqueItems: true, items: { type: string } }
  axis: { type: array, minItems: 1, uniqueItems: true }
  name_axis: { $ref: "#/$defs/axis", items: { type: string } }

  own:
    type: object
    additionalProperties: false
    required: [file, env, latents]
    properties:
      file: { type: string }
      sheet: { type: string }
      layer: { type: string }
      env: { type: string }
      latents: { anyOf: [{ $ref: "#/$defs/count" }, { const: auto }] }
      known_latents: { $ref: "#/$defs/names" }
      known_graph:
        type: [string, array]
        items: { type: array, minItems: 2, maxItems: 2, items: { type: string } }
      reference: { $ref: "#/$defs/names" }
      control: { type: string }
      targets:
        type: object
        propertyNames: { type: string }
        additionalProperties: { anyOf: [{ type: string }, { $ref: "#/$defs/names" }] }
      columns: { $ref: "#/$defs/names" }
      identifiers: { $ref: "#/$defs/names" }
      groups: { type: string }
      method: { type: string }
      recipe: { type: string }
      mechanism: { type: string }
      noise: { type: string }
      seed: { type: integer, minimum: 0, maximum: 4294967295 }
      effort: { type: number, exclusiveMinimum: 0 }
      repeats: { $ref: "#/$defs/count" }
      counts: { type: array, items: { $ref: "#/$defs/count" } }

  external_method:
    type: [string, object]
    additionalProperties: false
    required: [function]
    properties:
      function: { type: string }
      keywords: { type: array, uniqueItems: true, items: { enum: [targets, effort] } }

  claim:
    type: object
    additionalProperties: false
    required: [says, kind, experiments, of]
    properties:
      says: { type: string }
      kind:
        enum: [ranking, trend, number, recovery, graph, lost, kept, interventions, traversals, limb]
      experiments: { $ref: "#/$defs/names" }
      of: { type: object, minProperties: 1, propertyNames: &run_keys { enum: [method, data, noise] } }
      against: { type: object, propertyNames: *run_keys }
      score: { enum: [mpc, shd, locality, first_correlation, stillness] }
      printed: { type: string }
      start: { enum: [shoulder, elbow] }

  scale:
    type: object
    additionalProperties: false
    required: [seeds, effort]
    properties:
      seeds: { $ref: "#/$defs/count" }
      effort: { type: number, exclusiveMinimum: 0 }
      rows: { $ref: "#/$defs/count" }
      sizes: { $ref: "#/$defs/count" }

  dataset:
    type: object
    additionalProperties: false
    properties:
      source: { type: string }
      most_seeds: { $ref: "#/$defs/count" }
      by_rank: { type: boolean }
      options: { type: object }
    if: { required: [source] }
    then:
      if: { properties: { source: { const: perturbations } } }
      then: { properties: { options: { $ref: "#/$defs/perturbation_options" } } }
      else: { properties: { options: { $ref: "#/$defs/source_options" } } }
    else: { required: [options], properties: { options: { $ref: "#/$defs/family_options" } } }

  source_options:
    type: object
    additionalProperties: false
    properties:
      rows: { $ref: "#/$defs/count" }

  perturbation_options:
    type: object
    additionalProperties: false
    properties:
      rows: { $ref: "#/$defs/count" }
      edge_probability: { type: number, minimum: 0, maximum: 1 }
      nonlinear: { type: boolean }
      interventions_per_latent: { type: integer, minimum: 0 }
      perfect: { type: boolean }
      mean_shift: { type: boolean }
      multi_target_environments: { type: integer, minimum: 0 }
      targets_per_environment: { type: integer, minimum: 2 }
      ineffective_environments: { type: integer, minimum: 0 }

  family_options:
    type: object
    additionalProperties: false
    required: [family]
    properties:
      family: { type: string }
      environments: { $ref: "#/$defs/count" }
      rows: { $ref: "#/$defs/count" }
      one_sign: { type: boolean }
      references: { type: boolean }
      name_references: { type: boolean }
      invariant_term: { type: integer, minimum: 2 }
      fixed_weight: { type: integer, minimum: 2 }
      columns: { $ref: "#/$defs/count" }
      observation_noise: { type: number, minimum: 0 }
      first_environment_rows: { $ref: "#/$defs/count" }
      autocorrelation: { type: number, minimum: 0, exclusiveMaximum: 1 }
      hidden_class_shift: { type: number, minimum: 0 }
      nuisance_factors: { type: integer, minimum: 0 }
      genes: { $ref: "#/$defs/count" }
      library_size: { type: number, exclusiveMinimum: 0 }
      fold_change_std: { type: number, exclusiveMinimum: 0 }
      irrelevant_columns: { type: integer, minimum: 0 }
      irrelevant_kind: { type: string }
      corrupt_value: { type: number }
      corrupt_fraction: { type: number, exclusiveMinimum: 0, maximum: 1 }
      corrupt_rows: { type: boolean }

  experiment:
    type: object
    additionalProperties: false
    required: [grids]
    properties:
      sample: { $ref: "#/$defs/count" }
      grids: { $ref: "#/$defs/axis", items: { $ref: "#/$defs/grid" } }

  grid:
    type: object
    additionalProperties: false
    required: [data, latents, mixings, methods]
    properties:
      data: { $ref: "#/$defs/name_axis" }
      latents: { $ref: "#/$defs/axis", items: { type: integer, minimum: 2 } }
      mixings: { $ref: "#/$defs/name_axis" }
      methods: { $ref: "#/$defs/name_axis" }
      recipes: { $ref: "#/$defs/name_axis" }
      noises: { $ref: "#/$defs/name_axis" }
      title: { type: string }
      targets: { type: array, items: { $ref: "#/$defs/target" } }

  target:
    type: object
    additionalProperties: false
    required: [of, score, is, bound]
    dependentSchemas: { relative_to: { properties: { bound: { type: number } } } }
    properties:
      of: { enum: [flow, paper] }
      score: { enum: [mpc, worst_mpc, r2, shd, edges, target_accuracy, cpu_seconds] }
      is: { enum: [">=", "<=", ">", "<"] }
      bound: { anyOf: [{ type: number }, { enum: [mpc_noises, shd_empty] }] }
      relative_to: { type: string }
      where:
        type: object
        additionalProperties: false
        properties:
          latents: { type: integer }
          mixing: { type: string }
          source: { type: string }

  figure:
    type: object
    additionalProperties: false
    required: [plot, experiment, caption]
    properties:
      plot:
        enum:
          - sizes
          - partial
          - regions
          - benchmarks
          - convergence
          - poses
          - adjacency
          - limb_pairs
          - limb_interventions
          - joint_effects
          - scenes
          - correlations
          - scene_interventions
      methods: { $ref: "#/$defs/name_axis" }
      options:
        type: object
        additionalProperties: false
        properties:
          first: { $ref: "#/$defs/count" }
          last: { $ref: "#/$defs/count" }
      experiment: { type: string }
      caption: { type: string }
      paper_numbers: { enum: [fmri, images] }
      source_notes:
        type: object
        additionalProperties: { type: string }
