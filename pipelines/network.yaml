# A network to copy and edit: ccal simulate --network pipelines/network.yaml --eos SLy
name: ET+CE
minimum_frequency: 10  # Hz
detectors:
  - site: Virgo
    shape: triangle
    curve: ET-10
  - site: Hanford
    curve: CE-40  # or a file beside this one: `asd: my_curve.txt`, or `psd: my_curve.txt`
