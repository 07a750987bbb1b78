from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/scores.smk"
include: "workflow/rules/inputs.smk"
include: "workflow/rules/resources.smk"
include: "workflow/rules/batches.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/reference.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/user_inputs.smk"
include: "workflow/rules/user_data.smk"
include: "workflow/rules/benchmarks.smk"


rule all:
    default_target: True
    input:
        expand(rules.draw_figure.output, figure=FIGURES),
        expand(rules.draw_diagram.output, diagram=config["diagrams"]),
        list(BENCHMARK_PAGES),


rule everything:
    input:
        rules.all.input,
        rules.write_report.output,
        rules.write_results.output,
        f"{RESULTS}/comparison/all.md",


rule motion:
    input:
        expand(rules.draw_figure.output, figure=list_figures("motion")),
        rules.tabulate_motion.output,


rule images:
    input:
        expand(rules.draw_figure.output, figure=list_figures("images", "gamma_images")),
        rules.tabulate_images.output,
