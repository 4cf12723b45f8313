// The output of `pilotlight generate typescript`. docs/reference.md explains each field.

export interface Estimate {
  value: number;
  low: number | null;
  high: number | null;
}

export type Parameter =
  | "base_extra_file"
  | "base_file"
  | "base_from"
  | "base_to"
  | "base_where"
  | "by"
  | "by_service"
  | "by_total"
  | "children"
  | "cpu_price"
  | "deploy"
  | "extra_file"
  | "fail_above"
  | "file"
  | "focus"
  | "fold"
  | "format"
  | "from"
  | "function"
  | "ignore"
  | "inverted"
  | "match"
  | "max_depth"
  | "max_nodes"
  | "memory_price"
  | "min_share"
  | "n"
  | "node"
  | "omit_text"
  | "only_own"
  | "own"
  | "pattern"
  | "points"
  | "scale"
  | "skip"
  | "snapshot"
  | "sort"
  | "step"
  | "title"
  | "to"
  | "type"
  | "where";

export interface Answers {
  catalog: {
    title: string;
    live: boolean;
    now: string;
    from: string | null;
    to: string | null;
    types: Array<{
      name: string;
      unit: string;
      gauge: boolean;
    }>;
    measures: Array<{
      name: string;
      unit: string;
      gauge: boolean;
    }>;
    formats: Array<string>;
  };
  labels: {
    labels: Array<{
      name: string;
      value_count: number;
      values: Array<string>;
    }>;
  };
  top: {
    type: string;
    unit: string;
    gauge: boolean;
    decimals: number;
    by: string;
    total: number;
    unfiltered_total?: number;
    samples: number | null;
    lost_samples: number | null;
    whole_share: number | null;
    named_share: number | null;
    from: string | null;
    to: string | null;
    cores?: number;
    gib?: number;
    monthly_cost?: number;
    observed_share: number | null;
    while_observed?: number;
    row_count: number;
    notes: Array<string>;
    rows: Array<{
      name: string;
      function?: string;
      kind?: "named" | "native" | "kernel" | "managed";
      self: number;
      total: number;
      self_share: Estimate;
      total_share: Estimate;
      rank: {
        low: number;
        high: number;
      } | null;
      self_cores?: Estimate;
      total_cores?: Estimate;
      self_gib?: Estimate;
      total_gib?: Estimate;
      self_monthly_cost?: Estimate;
      total_monthly_cost?: Estimate;
    }>;
  };
  history: {
    type: string;
    unit: string;
    gauge: boolean;
    decimals: number;
    from: string | null;
    to: string | null;
    step_seconds: number;
    label: string | null;
    notes: Array<string>;
    series: Array<{
      name: string;
      values?: Array<string>;
      points: Array<{
        time: string;
        seconds: number;
        value: number | null;
        low: number | null;
        high: number | null;
        samples: number | null;
      }>;
    }>;
  };
  findings: {
    from: string | null;
    to: string | null;
    searched: Array<string>;
    unsearched: Array<{
      sought: string;
      services: Array<string>;
      reason: string;
    }>;
    notes: Array<string>;
    findings: Array<{
      kind: "deadlock" | "stall" | "leak" | "oom" | "regression" | "contention" | "collection" | "throttling" | "wait" | "spike";
      function: string;
      stack: Array<string>;
      from: string;
      to: string;
      ongoing: boolean;
      cost: number;
      size: Estimate;
      unit: string;
      summary: string;
      command?: string;
      service: string;
      namespace?: string;
      type: string;
      where: string;
      warm_from?: string;
      base_where?: string;
      base_from?: string;
      base_to?: string;
      limit?: number;
      limit_time?: string;
      lock?: string;
      holder?: string | null;
      holder_stack?: Array<string>;
    }>;
  };
  check: {
    type: string;
    unit: string;
    gauge: boolean;
    decimals: number;
    samples: number | null;
    lost_samples: number | null;
    whole_share: number | null;
    named_share: number | null;
    overhead_share: number | null;
    running_share: number | null;
    sampled_share: number | null;
    unnamed: Array<{
      path: string;
      build_id: string;
      share: number;
    }>;
    notes: Array<string>;
    warnings: Array<{
      kind: string;
      message: string;
      remedy: string;
    }>;
  };
  annotate: {
    type: string;
    unit: string;
    gauge: boolean;
    decimals: number;
    function: string;
    samples: number | null;
    profile: number;
    profile_samples: number;
    profile_variance: number | null;
    self: number;
    self_samples: number;
    self_variance: number | null;
    total: number;
    total_samples: number;
    total_variance: number | null;
    self_share: Estimate;
    total_share: Estimate;
    notes: Array<string>;
    lines: Array<{
      file: string;
      line: number;
      text: string | null;
      self: number;
      self_samples: number;
      self_variance: number | null;
      total: number;
      total_samples: number;
      total_variance: number | null;
      self_share: Estimate;
      total_share: Estimate;
      inlined: Array<{
        function: string;
        file: string;
        line: number;
        self: number;
        self_samples: number;
        self_variance: number | null;
      }>;
    }>;
    code: Array<{
      path: string;
      build_id: string;
      symbol: string;
      start: string;
      instructions: Array<{
        address: string;
        line: number | null;
        text: string | null;
        self: number;
        self_samples: number;
        self_variance: number | null;
        total: number;
        total_samples: number;
        total_variance: number | null;
        self_share: Estimate;
        total_share: Estimate;
      }>;
    }>;
  };
  diff: {
    type: string;
    unit: string;
    gauge: boolean;
    decimals: number;
    by: string;
    scale: "typical" | "share" | "second" | "none";
    factor: number;
    overall: Estimate;
    per_second: boolean;
    base: {
      runs: number;
      total: number;
      seconds: number | null;
      samples: number | null;
    };
    new: {
      runs: number;
      total: number;
      seconds: number | null;
      samples: number | null;
    };
    hidden: {
      name: string;
      change: number;
      impact: number;
      wanted_impact: number;
      more_data: number;
      needs_more_runs: boolean;
    } | null;
    notes: Array<string>;
    rows: Array<{
      name: string;
      base: number;
      new: number;
      change: Estimate | null;
      verdict: "unclear" | "more" | "less";
      impact: number;
      detectable: number | null;
    }>;
  };
  deploys: {
    notes: Array<string>;
    deploys: Array<{
      service: string;
      namespace?: string;
      time: string;
      kind: "release" | "rollback" | "restart";
      name: string;
      where: string;
      from: string;
      to: string;
      base_where: string;
      base_from: string;
      base_to: string;
    }>;
  };
  tree: {
    type: string;
    unit: string;
    gauge: boolean;
    decimals: number;
    total: number;
    samples: number | null;
    from: string | null;
    to: string | null;
    base_total?: number;
    base_factor?: number;
    notes: Array<string>;
    names: Array<string>;
    nodes: {
      id: Array<string>;
      depth: Array<number>;
      name: Array<number>;
      kind: Array<"named" | "native" | "kernel" | "managed">;
      inlined: Array<boolean>;
      library: Array<boolean>;
      self: Array<number>;
      total: Array<number>;
      trimmed: Array<number>;
      samples: Array<number | null>;
      low: Array<number | null>;
      high: Array<number | null>;
      base_self?: Array<number>;
      base_total?: Array<number>;
      base_trimmed?: Array<number>;
      change?: Array<number>;
    };
  };
  diff_tree: {
    type: string;
    unit: string;
    gauge: boolean;
    decimals: number;
    total: number;
    samples: number | null;
    from: string | null;
    to: string | null;
    base_total?: number;
    base_factor?: number;
    notes: Array<string>;
    names: Array<string>;
    nodes: {
      id: Array<string>;
      depth: Array<number>;
      name: Array<number>;
      kind: Array<"named" | "native" | "kernel" | "managed">;
      inlined: Array<boolean>;
      library: Array<boolean>;
      self: Array<number>;
      total: Array<number>;
      trimmed: Array<number>;
      samples: Array<number | null>;
      low: Array<number | null>;
      high: Array<number | null>;
      base_self?: Array<number>;
      base_total?: Array<number>;
      base_trimmed?: Array<number>;
      change?: Array<number>;
    };
  };
  search: {
    type: string;
    unit: string;
    gauge: boolean;
    decimals: number;
    matched: number;
    total: number;
    share: Estimate;
  };
  code: {
    language: "native" | "go" | "python" | "java" | "javascript" | "ruby" | "php" | "dotnet";
    own_share: Estimate;
    collection_share: Estimate;
    buried: boolean;
    notes: Array<string>;
    services: Array<{
      name: string;
      namespace?: string;
      language: "native" | "go" | "python" | "java" | "javascript" | "ruby" | "php" | "dotnet";
      own_share: Estimate;
      collection_share: Estimate;
    }>;
  };
  heatmap: {
    type: string;
    unit: string;
    gauge: boolean;
    decimals: number;
    from: string;
    rows: number;
    values: Array<number>;
    notes: Array<string>;
  };
  threads: {
    from: string;
    step_seconds: number;
    waits: boolean;
    thread_count: number;
    notes: Array<string>;
    threads: Array<{
      tid: string;
      thread: string;
      service: string;
      host: string;
      running: Array<number>;
      runnable: Array<number>;
      blocked: Array<number>;
      idle: Array<number>;
    }>;
  };
  growth: {
    type: string;
    unit: string;
    gauge: boolean;
    decimals: number;
    times: Array<string>;
    notes: Array<string>;
    stacks: Array<{
      service: string;
      namespace?: string;
      function: string;
      stack: Array<string>;
      first: number;
      last: number;
      values: Array<number>;
      gain: number;
      growing: boolean;
    }>;
  };
  tally: {
    type: string;
    unit: string;
    gauge: boolean;
    decimals: number;
    from: string | null;
    to: string | null;
    blocks_are_times: boolean;
    self: number;
    self_samples: number;
    self_variance: number | null;
    blocks: Array<number>;
    rows: Array<{
      name: string;
      nameless_in: string;
      self: number;
      self_samples: number;
      self_variance: number | null;
      blocks: Array<number>;
    }>;
    unfiltered: {
      type: string;
      unit: string;
      gauge: boolean;
      decimals: number;
      from: string | null;
      to: string | null;
      blocks_are_times: boolean;
      self: number;
      self_samples: number;
      self_variance: number | null;
      blocks: Array<number>;
      rows: Array<{
        name: string;
        nameless_in: string;
        self: number;
        self_samples: number;
        self_variance: number | null;
        blocks: Array<number>;
      }>;
    } | null;
    complete: boolean;
    timed: boolean;
    lifetime_seconds: number;
    notes: Array<string>;
  };
  frames: {
    binaries: Array<{
      build_id: string;
      path: string;
      addresses: Array<{
        address: string;
        lacks_name: boolean;
        has_lines: boolean;
      }>;
    }>;
  };
}
