apiVersion: v2
name: kuberein-policies
description: A tested baseline of Kuberein rules. It needs the chart kuberein.
version: 0.2.0
