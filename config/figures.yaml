# Figures and diagrams. Each caption is completed with the data source, mixing, scale and seeds.

figures:
  fig1:
    plot: sizes
    experiment: additive
    caption: Figure 1. Recovery of the latents (MPC) and their graph (SHD) under additive noise.

  fig2:
    plot: partial
    experiment: partial
    caption: >-
      Figure 2. Partial identifiability (Theorem 3.4, Remark 3.6, Corollary 3.9). In each column
      but the first, one latent has its parent added with a weight that never changes (Eq. 42).

  fig3: &fig3
    plot: regions
    experiment: fmri
    caption: Figure 3. Six regions of the medial temporal lobe, recovered from a random mixing.
    paper_numbers: fmri
    source_notes: &fmri_notes
      mtlnet: >-
        These recordings are of 24 people, not the paper's 84 days of one person. Their means do
        not vary and the regions correlate in every environment, so assumptions (iii) and (iv) fail.
      simulated: >-
        These signals are simulated, not the paper's recordings. Their means do not vary and no
        weight is ever zero, so assumptions (iii) and (iv) fail.
      files: >-
        These are the user's own series. Assumptions (iii) and (iv) fail unless the means vary
        between days and each region is free of its parents on some day.

  fig3_smooth:
    <<: *fig3
    experiment: fmri_smooth

  fig4: &motion
    plot: poses
    experiment: motion
    caption: Figure 4. Sample poses, as 16 joints seen by one camera.
    source_notes:
      uiprmd: >-
        These are 8 people repeating 8 exercises, put through Human3.6M's first camera. They stand in
        for the paper's data, which are far more varied.

  fig5:
    <<: *motion
    plot: adjacency
    methods: [mlp, polynomial, flow]
    caption: Figure 5. The estimated adjacency matrices.

  fig6:
    <<: *motion
    plot: limb_pairs
    methods: [mlp, flow]
    options: { first: 1, last: 2 }
    caption: Figure 6. Interventions on parents and their children.

  fig7:
    <<: *motion
    plot: limb_pairs
    methods: [mlp, flow]
    options: { first: 3, last: 4 }
    caption: Figure 7. Interventions on further parents and their children.

  fig9:
    plot: sizes
    experiment: many_latents
    caption: Figure 9. Many latents, on random graphs with two edges per latent.

  fig10: &images
    plot: scenes
    experiment: images
    caption: Figure 10. Samples of the chemistry scene.

  fig11:
    <<: *images
    plot: scene_interventions
    methods: [mlp, flow]
    caption: Figure 11. Interventions on the learned latents.

  fig12:
    <<: *images
    plot: correlations
    paper_numbers: images
    caption: Figure 12. Recovery of the latents from images.

  fig13:
    <<: *images
    plot: scene_interventions
    methods: [polynomial]
    caption: Figure 13. Interventions on the latents of the polynomial model.

  fig14:
    <<: *images
    plot: scene_interventions
    methods: [vae]
    caption: Figure 14. Traversals of the latents of VAE.

  fig15:
    <<: *images
    plot: scene_interventions
    methods: [beta_vae]
    caption: Figure 15. Traversals of the latents of β-VAE.

  fig16:
    <<: *images
    plot: scene_interventions
    methods: [ivae]
    caption: Figure 16. Traversals of the latents of iVAE.

  fig17:
    <<: *motion
    plot: limb_interventions
    methods: [mlp]
    options: { first: 1, last: 5 }
    caption: Figure 17. Interventions on z1 to z5 of the MLP model.

  fig18:
    <<: *motion
    plot: limb_interventions
    methods: [mlp]
    options: { first: 6, last: 10 }
    caption: Figure 18. Interventions on z6 to z10 of the MLP model.

  fig19:
    <<: *motion
    plot: limb_interventions
    methods: [mlp]
    options: { first: 11, last: 14 }
    caption: Figure 19. Interventions on z11 to z14 of the MLP model.

  fig20:
    <<: *motion
    plot: limb_interventions
    methods: [polynomial]
    options: { first: 1, last: 5 }
    caption: Figure 20. Interventions on z1 to z5 of the polynomial model.

  fig21:
    <<: *motion
    plot: limb_interventions
    methods: [polynomial]
    options: { first: 6, last: 10 }
    caption: Figure 21. Interventions on z6 to z10 of the polynomial model.

  fig22:
    <<: *motion
    plot: limb_interventions
    methods: [polynomial]
    options: { first: 11, last: 14 }
    caption: Figure 22. Interventions on z11 to z14 of the polynomial model.

  fig17_flow:
    <<: *motion
    plot: limb_interventions
    methods: [flow]
    options: { first: 1, last: 5 }
    caption: Beside Figure 17. Interventions on z1 to z5 of flow.

  fig18_flow:
    <<: *motion
    plot: limb_interventions
    methods: [flow]
    options: { first: 6, last: 10 }
    caption: Beside Figure 18. Interventions on z6 to z10 of flow.

  fig19_flow:
    <<: *motion
    plot: limb_interventions
    methods: [flow]
    options: { first: 11, last: 14 }
    caption: Beside Figure 19. Interventions on z11 to z14 of flow.

  motion_effects:
    <<: *motion
    plot: joint_effects
    methods: [mlp, polynomial, flow]
    caption: How far each latent moves each joint. The paper has no such figure.

  poly/fig2:
    plot: sizes
    experiment: noise_families
    caption: >-
      Polynomial paper, Figure 2. Linear and polynomial models. The papers' methods are given the
      true noise family; flow chooses its own.

  poly/fig3:
    plot: partial
    experiment: fixed_weights
    caption: >-
      Polynomial paper, Figure 3. Partial identifiability on a chain (Corollary 3.3). In each
      column but the first, the weight into one latent is the same in every environment.

  poly/fig4: &gamma_images
    plot: scenes
    experiment: gamma_images
    caption: Polynomial paper, Figure 4. Samples of the chemistry scene.

  poly/fig5:
    <<: *gamma_images
    plot: correlations
    caption: >-
      Polynomial paper, Figure 5. Recovery of the latents from images. The papers' methods are given
      the true noise family; flow chooses its own.

  poly/fig6:
    <<: *gamma_images
    plot: scene_interventions
    methods: [linear, flow]
    caption: Polynomial paper, Figure 6. Interventions on the learned latents.

  poly/fig7: &fig7
    plot: regions
    experiment: fmri_noises
    caption: >-
      Polynomial paper, Figure 7. Six regions of the medial temporal lobe, recovered from a random
      mixing under each model and noise family.
    source_notes: *fmri_notes

  poly/fig7_smooth:
    <<: *fig7
    experiment: fmri_noises_smooth

  poly/fig10:
    <<: *gamma_images
    plot: scene_interventions
    methods: [beta_vae]
    caption: Polynomial paper, Figure 10. Traversals of the latents of β-VAE.

  poly/fig11:
    <<: *gamma_images
    plot: scene_interventions
    methods: [vae]
    caption: Polynomial paper, Figure 11. Traversals of the latents of VAE.

  poly/fig12:
    <<: *gamma_images
    plot: scene_interventions
    methods: [ivae]
    caption: Polynomial paper, Figure 12. Traversals of the latents of iVAE.

  perturbations:
    plot: benchmarks
    experiment: perturbations
    caption: >-
      Recovery and CPU time on the benchmarks of other methods, generated from their settings, and
      on our own generator of a control and perturbations.

  convergence:
    plot: convergence
    experiment: additive
    caption: Convergence of the published recipe in Figure 1. The papers have no such figure.

diagrams:
  fig8:
    plot: masked
    caption: Figure 8. The method for additive noise, mlp (Eqs. 6-8).

  poly/fig1:
    plot: transitivity
    caption: Polynomial paper, Figure 1. Transitivity, and two ways to rule it out.

  poly/fig8:
    plot: non_gaussian
    caption: Polynomial paper, Figure 8. The method for Gamma or Beta noise (Eqs. 6-8).

  poly/fig9:
    plot: polynomial
    caption: Polynomial paper, Figure 9. The method for Gaussian noise (Eqs. 6-8).
