# ViZDoom, learned through the screen and the keyboard alone. Needs: pip install vizdoom
#   python examples/doom/play.py
#   trainer-learn --env screen:examples/doom/screen.yaml --run-id doom
window: VIZDOOM*
name: Doom
measured_at: 320x240
rate: 10
actions:
  turn: [left, right]
  shoot: [ctrl]
detectors:
  # kill.png shows the font of Freedoom (BSD-3-Clause, by its contributors), which comes with ViZDoom.
  kill: {image: kill.png, region: [0, 0, 32, 10], reward: 1}
  health: {number: true, region: [48, 210, 56, 19], ends_below: 2}
time_limit: 60
reset:
  - press: space
  - wait: 0.3
