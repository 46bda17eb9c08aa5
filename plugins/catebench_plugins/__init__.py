"""Everything built in, registered through the hooks that outside packages use."""

from catebench import hookimpl


def _lazy(package: str, **targets: str) -> dict[str, str]:
    return {name: f"{__name__}.{package}.{target}" for name, target in targets.items()}


@hookimpl
def catebench_estimators() -> dict[str, str]:
    return _lazy(
        "estimators",
        stacked="stacked:Stacked",
        causal_forest="causal_forest:CausalForest",
        propensity_forest="causal_forest:PropensityForest",
        random_forest="score_forests:RandomForest",
        modified_outcome="score_forests:ModifiedOutcome",
        tree="score_tree:ScoreTree",
        causal_tree="causal_tree:CausalTree",
        local_constant="local_constant:LocalConstant",
        lightgbm_dml="meta_learners:LightGbmDml",
        s_learner="meta_learners:SLearner",
        t_learner="meta_learners:TLearner",
        x_learner="meta_learners:XLearner",
        r_learner="meta_learners:RLearner",
        dr_learner="meta_learners:DrLearner",
        econml="econml_adapter:EconMl",
        econml_forest="econml_adapter:EconMlForest",
        econml_linear="econml_adapter:EconMlLinear",
        econml_dr_forest="econml_adapter:EconMlDrForest",
        bcf="bcf:BayesianCausalForest",
        constant="floors:Constant",
        zero="floors:Zero",
    )


@hookimpl
def catebench_regressors() -> dict[str, str]:
    return _lazy(
        "regressors",
        lightgbm="lightgbm_trees:LightGbm",
        boosted="boosted:Boosted",
        pursuit="pursuit:Pursuit",
        smooth="smooth:Smooth",
        blend="blended:Blend",
        lasso="lasso:Lasso",
        logit="logit:RidgeLogit",
        forest="simple:HonestForest",
        tree="simple:CrossValidatedTree",
        mean="simple:Average",
    )


@hookimpl
def catebench_nuisances() -> dict[str, str]:
    return {"forest": "catebench.fitting.forest_learner:ForestLearner"} | _lazy(
        "nuisances",
        lightgbm="regression:LightGbmLearner",
        blend="blend:BlendLearner",
        logit="logit:StepwiseLogitLearner",
    )


@hookimpl
def catebench_datasets() -> dict[str, str]:
    return _lazy(
        "datasets",
        file="file:file",
        nsw="lalonde:nsw",
        cps="lalonde:cps",
        **{"401ksubs": "pensions:pensions"},
        jobs_first="jobs_first:jobs_first",
        jobs_first_synthetic="jobs_first_synthetic:jobs_first_synthetic",
        htv="college:htv",
        college_authors="college:college_authors",
        college_synthetic="college_synthetic:college_synthetic",
    )


@hookimpl
def catebench_designs() -> dict[str, str]:
    return _lazy(
        "designs",
        observed="observed:Observed",
        empirical="empirical:Empirical",
        nie_wager_a="published:NieWagerA",
        nie_wager_b="published:NieWagerB",
        nie_wager_c="published:NieWagerC",
        nie_wager_d="published:NieWagerD",
        wager_athey="published:WagerAthey",
        athey_imbens_1="published:AtheyImbens1",
        athey_imbens_2="published:AtheyImbens2",
        athey_imbens_3="published:AtheyImbens3",
        ihdp="ihdp:Ihdp",
        panel="panel:Panel",
        ihdp_100="public:Ihdp100",
        acic2016="public:Acic2016",
        realcause="public:RealCause",
        twins="public:Twins",
        folder="folder:Folder",
    )


@hookimpl
def catebench_measures() -> dict[str, str]:
    return _lazy(
        "measures",
        pehe="accuracy:Pehe",
        policy_risk="accuracy:PolicyRisk",
        inference="inference:Inference",
    )


@hookimpl
def catebench_analyses() -> dict[str, str]:
    return _lazy(
        "analyses",
        effects="effects.distribution:EffectDistribution",
        heterogeneity="effects.heterogeneity:Heterogeneity",
        profiles="effects.profiles:Profiles",
        drivers="effects.drivers:Drivers",
        subgroups="effects.subgroups:Subgroups",
        curves="effects.curves:Curves",
        joint="effects.joint:JointEffects",
        compliers="effects.compliers:ComplierEffects",
        sensitivity="diagnostics.confounding:Sensitivity",
        definitions="diagnostics.definitions:Definitions",
        policy="policy.targeting_rule:Policy",
        model="diagnostics.model:ModelTables",
        ks="diagnostics.ks:KolmogorovSmirnov",
        descriptives="diagnostics.descriptives:Descriptives",
        nuisances="diagnostics.first_stage:NuisancePlots",
        percentiles="effects.percentiles:Percentiles",
        sorted_effects="effects.sorted_effects:SortedEffects",
        quantile_effects="effects.quantile_effects:QuantileEffects",
        forest_size="diagnostics.forest_size:ForestSize",
        theory="papers.theory:Theory",
        budget="papers.illustrations:Budget",
        propensity="diagnostics.propensity:Propensity",
        matching="effects.matching:Matching",
        strata="effects.strata:StrataEffects",
        nodes="trees.nodes:Nodes",
        stability="trees.stability:Stability",
        quartiles="effects.quartiles:Quartiles",
        resistance="papers.illustrations:Resistance",
        workflow="papers.illustrations:Workflow",
    )
